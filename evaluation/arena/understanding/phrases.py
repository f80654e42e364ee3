"""Each split's own devices and phrases. Model-written; English comes before the slash, and Chinese after it."""

from dataclasses import dataclass

from evaluation.arena.understanding import training_phrases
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
            faucet=tap/水龙头=水喉 | blender=liquidizer/搅拌机=料理机 | toilet=loo/马桶=坐便器 | crib=cradle/婴儿床=摇篮
        """),
        "vehicle": _things("""
            seat=chair/座椅=座位 | vent=air outlet/风口=出气孔 | window=glass/车窗=玻璃 | horn=hooter/喇叭=鸣笛器
            mirror=reflector/后视镜=反光镜 | charger=power socket/充电器=电源口 | suspension=shock absorber/悬架=减震
            armrest=elbow support/扶手=肘托 | tyre pump=inflator/气泵=打气筒 | defroster=de-icer/除霜器=化冰器
            trunk=boot/后备箱=尾厢 | hood=bonnet/引擎盖=前舱盖 | engine=motor/发动机=马达
            throttle=accelerator/油门=加速踏板 | blinker=indicator/转向灯=方向灯 | gearbox=transmission/变速箱=波箱
            muffler=silencer/消声器=排气鼓 | dashboard=instrument-panel/仪表盘=仪表台
        """),
        "workspace": _things("""
            monitor=display/显示器=屏幕 | desk=table/升降桌=办公台 | projector=beamer/投影=放映机
            microphone=mike/话筒=麦克风 | printer=inkjet/打印机=喷墨机 | telephone=landline/电话=座机
            turnstile=entry gate/闸机=门禁 | coffee maker=espresso machine/咖啡机=浓缩机 | clock=timepiece/挂钟=时钟
            lift=elevator/电梯=升降梯 | headset=earphones/耳机=耳麦 | scanner=digitizer/扫描仪=数字化仪
            whiteboard=smartboard/白板=书写板 | locker=cabinet/储物柜=寄存箱 | podium=lectern/讲台=演讲桌
            partition=divider/隔断=屏风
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
    "train": training_phrases.TEXTS,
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
