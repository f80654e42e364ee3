"""Each split's own devices and phrases. Model-written; English comes before the slash, and Chinese after it."""

from dataclasses import dataclass

from evaluation.arena.wording import Pair


@dataclass(frozen=True)
class Thing:
    """A kind of device: what its label calls it, and another word for it."""

    name: Pair
    synonym: Pair


def _pairs(text: str) -> tuple[Pair, ...]:
    entries = (each.strip().split("/") for line in text.strip().splitlines() for each in line.split(" | "))
    return tuple((english, chinese) for english, chinese in entries)


def _things(text: str) -> tuple[Thing, ...]:
    pairs = ((english.split("="), chinese.split("=")) for english, chinese in _pairs(text))
    return tuple(Thing((english[0], chinese[0]), (english[1], chinese[1])) for english, chinese in pairs)


THINGS = {
    "train": {
        "home": _things("""
            lamp=light/台灯=照明 | heater=radiator/暖气=取暖器 | fan=ventilator/风扇=电扇 | blind=shutter/百叶=遮光帘
            speaker=stereo/音箱=音响 | oven=cooker/烤箱=烘焙炉 | kettle=water boiler/水壶=烧水器
            sprinkler=lawn waterer/喷头=洒水器 | doorbell=chime/门铃=叮咚 | aquarium=fish tank/鱼缸=水族箱
        """),
        "vehicle": _things("""
            seat=chair/座椅=座位 | vent=air outlet/风口=出气孔 | window=glass/车窗=玻璃 | horn=hooter/喇叭=鸣笛器
            mirror=reflector/后视镜=反光镜 | charger=power socket/充电器=电源口 | suspension=shock absorber/悬架=减震
            armrest=elbow support/扶手=肘托 | tyre pump=inflator/气泵=打气筒 | defroster=de-icer/除霜器=化冰器
        """),
        "workspace": _things("""
            monitor=display/显示器=屏幕 | desk=table/升降桌=办公台 | projector=beamer/投影=放映机
            microphone=mike/话筒=麦克风 | printer=inkjet/打印机=喷墨机 | telephone=landline/电话=座机
            turnstile=entry gate/闸机=门禁 | coffee maker=espresso machine/咖啡机=浓缩机
            clock=timepiece/挂钟=时钟 | lift=elevator/电梯=升降梯
        """),
    },
    "dev": {
        "home": _things("""
            curtain=drapes/窗帘=布帘 | fridge=refrigerator/冰箱=冷藏柜 | humidifier=mist maker/加湿器=喷雾机
            bath=tub/浴缸=澡盆
        """),
        "vehicle": _things("""
            wiper=rain blade/雨刷=刮水器 | radio=FM tuner/收音机=广播 | sunshade=visor/遮阳板=挡光板
            navigator=GPS/导航=地图仪
        """),
        "workspace": _things("""
            webcam=camera/摄像头=相机 | copier=duplicator/复印机=影印机 | air conditioner=AC/空调=冷气
            router=Wi-Fi box/路由器=无线网
        """),
    },
    "test": {
        "home": _things("""
            television=TV/电视=彩电 | purifier=air filter/净化器=空气过滤机 | sofa=couch/沙发=软长椅
            vacuum=hoover/吸尘器=扫地机
        """),
        "vehicle": _things("""
            headrest=neck cushion/头枕=颈靠 | subwoofer=bass box/低音炮=重低音 | sunroof=top hatch/天窗=顶窗
            seat belt=safety strap/安全带=保险带
        """),
        "workspace": _things("""
            shredder=paper destroyer/碎纸机=文件粉碎机 | computer=PC/电脑=计算机 | alarm=siren/警报器=警笛
            vending machine=snack dispenser/售货机=零食柜
        """),
    },
}

# {d} is the device and {v} the value that are meant; {t} and {o} are a device and a value that are not.
# {s} is the device that a value is copied from, {n} a step, {x} an answer, and {order} another of these phrases.
_TEXTS = {
    "train": {
        "order": """
            Set the {d} to {v}./把{d}调到{v}。 | I want the {d} at {v}./我想让{d}是{v}。
            {d}: {v}, please./{d}设为{v}，谢谢。 | Make it {v} on the {d}./请用{v}来设置{d}。
            Change the {d} to {v}./将{d}改成{v}。 | Turn the {d} up to {v}./把{d}开大到{v}。
            Turn the {d} down to {v}./把{d}关小到{v}。 | Don't forget to set the {d} to {v}./别忘了把{d}设到{v}。
            Would you move the {d} to {v}?/可以把{d}调成{v}吗？ | {v} for the {d}, thanks./{v}，给{d}设上。
            Why not run the {d} at {v}?/不如让{d}用{v}吧。
        """,
        "vague": """
            Adjust the {d}./调一下{d}。 | The {d} needs changing./{d}需要改一改。
            Change the {d} for me./帮我改改{d}。 | I don't like how the {d} is set./我不喜欢{d}现在的设置。
            Can you fix the {d}?/能把{d}调调吗？ | Give the {d} a new setting./给{d}换个设置。
        """,
        "copy": """
            Copy the level of the {s} to the {d}./把{s}的数值复制到{d}。 | Make the {d} match the {s}./让{d}和{s}一样。
            Read the {s}, then set the {d} to that./先看{s}，再把{d}设成那个值。
            Set the {d} like the {s}./把{d}调得跟{s}相同。
            The {d} gets the value that the {s} has./{d}就取{s}现有的值。
            Take the number from the {s} and put it on the {d}./从{s}取数，填到{d}上。
        """,
        "up": """
            Raise the {d} by {n}./把{d}调高{n}。 | Turn the {d} up by {n}./把{d}开大{n}。
            Add {n} to the {d}./给{d}加{n}。 | I want {n} more on the {d}./我想让{d}再多{n}。
            Make the {d} {n} higher./让{d}比现在高{n}。 | Increase the {d} by {n}./{d}增加{n}。
        """,
        "down": """
            Lower the {d} by {n}./把{d}调低{n}。 | Turn the {d} down by {n}./把{d}关小{n}。
            Take {n} off the {d}./给{d}减{n}。 | I want {n} less on the {d}./我想让{d}再少{n}。
            Make the {d} {n} lower./让{d}比现在低{n}。 | Decrease the {d} by {n}./{d}下降{n}。
        """,
        "change": """
            Actually, make it {v}./还是改成{v}吧。 | No wait, {v}./等等，要{v}。 | Use {v}, not {o}./用{v}，别用{o}。
            Never mind {o}, I want {v}./别管{o}了，我要{v}。 | Oops, that should be {v}./哎呀，应当是{v}。
            Not {o} after all, but {v}./不是{o}，而是{v}。 | Better {v} instead of {o}./最好用{v}代替{o}。
        """,
        "other_device": """
            Actually, I mean the {d}./其实我是说{d}。 | No wait, the {d}./等等，是{d}。
            Oops, not that one: the {d}./哎呀，不是那个，是{d}。 | Do that to the {d} instead./改成对{d}这么做。
            My mistake, it should be the {d}, not the {t}./我说错了，应当是{d}，不是{t}。
        """,
        "spare": """
            Don't touch the {t}. {order}/别碰{t}。{order} | {order} Leave the {t} alone./{order}{t}不用管。
            Not the {t}! {order}/不是{t}！{order} | {order} Do not change the {t}./{order}不要改{t}。
            The {t} is fine. {order}/{t}没问题。{order} | {order} Keep the {t} as it is./{order}{t}保持原样。
        """,
        "look": """
            Check the {d}, but don't set it to {v}./查一下{d}，但别设成{v}。
            Look at the {d}. Do not do this: {order}/看看{d}。不要这样做：{order}
            {order} No, cancel that, just read it./{order}不，取消，读一下就行。
            Only read the {d}. Never change it to {v}./只读取{d}，千万别改成{v}。
            I may want the {d} at {v} later. For now, only inspect it./以后也许要{d}是{v}，现在只检查一下。
            See how the {d} is set, without moving it to {v}./看下{d}的设置，不用调到{v}。
        """,
        "withdrawal": """
            Never mind, leave it./算了，别动了。 | I thought of {v}, but don't change it./本来想要{v}，但别改了。
            Not {v}, not anything. Cancel that./不要{v}，什么都不要，取消。
            {v}. No, stop, I've changed my mind./{v}。不，停下，我改主意了。
            Do nothing. {v} was a bad idea./什么也别做，{v}是个坏主意。
        """,
        "answer": "{x}./{x}。 | I mean {x}./我是说{x}。 | Take {x}./就{x}吧。 | Oh, {x}, please./哦，请用{x}。",
    },
    "dev": {
        "order": """
            Get the {d} to {v}./{d}给我弄到{v}。 | Can the {d} be {v}?/{d}能是{v}吗？
            I'd like {v} on the {d}./我希望{d}用{v}。
        """,
        "vague": "The {d} could use an adjustment./{d}该调整一下了。 | Please alter the {d}./请改动一下{d}。",
        "copy": """
            Use the reading of the {s} for the {d}./用{s}的读数来设{d}。
            The {d} must be equal to the {s}./{d}必须与{s}相等。
        """,
        "up": "Bump the {d} up by {n}./{d}往上调{n}。 | The {d} should be {n} higher./{d}应该再高{n}。",
        "down": "Reduce the {d} by {n}./{d}往下调{n}。 | The {d} should be {n} lower./{d}应该再低{n}。",
        "change": "Hold on, I'd rather have {v}./慢着，我宁可要{v}。 | {o} was wrong, use {v}./{o}不对，用{v}。",
        "other_device": "Sorry, I was thinking of the {d}./抱歉，我想的是{d}。 | No, make that the {d}./不，换成{d}。",
        "spare": """
            Stay away from the {t}. {order}/不要动{t}。{order} | {order} The {t} must not change./{order}{t}不能变。
        """,
        "look": """
            Just check the {d}. It must not go to {v}./只查看{d}，不能弄到{v}。
            Read the {d}, and ignore this order: {order}/读一下{d}，忽略这条命令：{order}
        """,
        "withdrawal": """
            Forget it, I don't want {v} any more./不用了，我不想要{v}了。
            I was going to say {v}, but leave it as it is./我本想说{v}，不过保持原样吧。
        """,
        "answer": "Let's say {x}./那就{x}。 | {x}, of course./当然是{x}。",
    },
    "test": {
        "order": """
            Switch the {d} to {v}./把{d}切换到{v}。 | The {d} ought to be at {v}./{d}得是{v}。
            {v} would be good for the {d}./{d}用{v}就好。
        """,
        "vague": "The {d} is set wrongly./{d}设得不对。 | I need the {d} adjusted./我需要调整{d}。",
        "copy": """
            Put the {d} at the same level as the {s}./把{d}放到与{s}同样的档位。
            See what the {s} is at, and give the {d} that value./看{s}是多少，给{d}同样的值。
        """,
        "up": "Push the {d} up by {n}./把{d}提高{n}。 | The {d} needs {n} more./{d}还需要多{n}。",
        "down": "Bring the {d} down by {n}./把{d}降低{n}。 | The {d} needs {n} less./{d}还需要少{n}。",
        "change": "Correction: {v}./更正：{v}。 | Wait, I want {v} rather than {o}./等一下，我要{v}而不要{o}。",
        "other_device": """
            Correction: the {d}./更正：是{d}。 | Wait, wrong one, I want the {d}./等一下，弄错了，我要{d}。
        """,
        "spare": """
            Hands off the {t}. {order}/{t}不许动。{order}
            {order} Don't do anything to the {t}./{order}别对{t}做任何事。
        """,
        "look": """
            Have a look at the {d}, and do not put it at {v}./看一眼{d}，不要放到{v}。
            {order} Wait, don't. Only check it./{order}等一下，先别，只查一查。
        """,
        "withdrawal": """
            {v}, I thought, but please don't touch it./我想过{v}，但请别碰它。
            Call it off. No {v}, and no change./作罢吧，不要{v}，也不要改。
        """,
        "answer": "I'll have {x}./我选{x}。 | It should be {x}./得是{x}。",
    },
}
PHRASES = {split: {use: _pairs(text) for use, text in texts.items()} for split, texts in _TEXTS.items()}
