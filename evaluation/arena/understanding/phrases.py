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
    "train": {
        "order": """
            Set the {d} to {v}./把{d}调到{v}。 | I want the {d} at {v}./我想让{d}是{v}。
            {d}: {v}, please./{d}设为{v}，谢谢。 | Make it {v} on the {d}./请用{v}来设置{d}。
            Change the {d} to {v}./将{d}改成{v}。 | Turn the {d} up to {v}./把{d}开大到{v}。
            Turn the {d} down to {v}./把{d}关小到{v}。 | Don't forget to set the {d} to {v}./别忘了把{d}设到{v}。
            Would you move the {d} to {v}?/可以把{d}调成{v}吗？ | {v} for the {d}, thanks./{v}，给{d}设上。
            Why not run the {d} at {v}?/不如让{d}用{v}吧。 | Bring the {d} up to {v}./把{d}升到{v}。
            Could you put the {d} on {v}?/能把{d}开到{v}吗？ | {v} for the {d}, please./{v}，给{d}设上，谢谢。
            {v} is where the {d} should be./{v}才是{d}该有的值。
            Check that the {d} gets set to {v}./确认把{d}设成{v}。
            Don't wait, switch the {d} to {v}./别等了，把{d}切到{v}。
            Why don't we try the {d} at {v}?/不如把{d}调成{v}试试？ | The {d} needs to go to {v}./{d}得调到{v}。
            Dial in {v} on the {d}./把{v}设到{d}上。 | Kindly configure the {d} to {v}./烦请将{d}配置为{v}。
            Assign {v} to the {d}./将{v}赋给{d}。 | The {d}, {v}, now./{d}，{v}，马上。
            Would you mind moving the {d} to {v}?/麻烦把{d}拨到{v}好吗？
            Let's run the {d} at {v}./咱们让{d}按{v}运行吧。 | Make sure the {d} ends up at {v}./确保{d}最后是{v}。
            I wish the {d} were at {v}./要是{d}能调到{v}就好了。
            Level {v} would suit the {d}; apply it./{v}档适合{d}，设上吧。
            No need to ask, make the {d} {v}./不用问，{d}直接改成{v}。 | Go with {v} on the {d}./就用{v}来设置{d}。
            New target for the {d}: {v}./{d}的新目标值：{v}。 | Hey, crank the {d} to {v}./喂，{d}给我拧到{v}。
            Don't leave the {d} alone; make it {v}./别放着{d}不管，调成{v}。
            Can I get {v} on the {d}?/能按{v}给我调好{d}吗？ | Time to update the {d} to {v}./该把{d}更新为{v}了。
        """,
        "vague": """
            Adjust the {d}./调一下{d}。 | The {d} needs changing./{d}需要改一改。 | Change the {d} for me./帮我改改{d}。
            I don't like how the {d} is set./我不喜欢{d}现在的设置。 | Can you fix the {d}?/能把{d}调调吗？
            Give the {d} a new setting./给{d}换个设置。 | Could you tweak the {d}?/能微调一下{d}吗？
            I want the {d} at another level./我想给{d}换个档位。 | Do something about the {d}./处理一下{d}吧。
            Give the {d} a new value./给{d}设个新值。 | Kindly reconfigure the {d}./烦请重新配置{d}。
            The {d} feels wrong; fix it./{d}感觉不对，调调吧。 | Let's change the {d}./咱们改一下{d}吧。
            A different setting for the {d}, please./{d}换个设置，谢谢。
            Would you mind setting the {d}?/麻烦设置一下{d}好吗？
            I wish the {d} were set differently./真希望{d}换个数值。 | Time to retune the {d}./该重新调节{d}了。
            Don't forget to alter the {d}./别忘了修改{d}。 | Help me get the {d} right./帮我把{d}调合适。
        """,
        "copy": """
            Copy the level of the {s} to the {d}./把{s}的数值复制到{d}。 | Make the {d} match the {s}./让{d}和{s}一样。
            Read the {s}, then set the {d} to that./先看{s}，再把{d}设成那个值。
            Set the {d} like the {s}./把{d}调得跟{s}相同。
            The {d} gets the value that the {s} has./{d}就取{s}现有的值。
            Take the number from the {s} and put it on the {d}./从{s}取数，填到{d}上。
            Set the {d} to whatever the {s} shows./把{d}设成{s}显示的值。
            Can the {d} take the level of the {s}?/{d}能用{s}的档位吗？
            Bring the {d} in line with the {s}./把{d}向{s}看齐。 | I want the {d} equal to the {s}./我想让{d}等于{s}。
            The {d} should follow the {s}./{d}应该跟着{s}设。
            Give the {d} the value from the {s}./给{d}设上{s}的数值。
            For the {d}, same as the {s}, please./{d}请调得跟{s}相同。
            Update the {d} using the reading on the {s}./更新{d}，用{s}的读数。
            Copy the {s} setting to the {d}./把{s}的设置复制到{d}。
            Whatever the {s} has, give the {d} that./{s}是多少，{d}就设多少。
            Read the {s} and apply that to the {d}./读取{s}，再应用到{d}。
            Use the {s} as the reference for the {d}./以{s}为准来调{d}。
            Could you duplicate the {s} level on the {d}?/能照着{s}的档位设{d}吗？
            The value of the {s} belongs on the {d} too./{s}的值也该用在{d}上。
            See the {s}? I want that on the {d}./看到{s}了吗？我要{d}也那样。
            From the {s}, sync the value to the {d}./从{s}把数值同步给{d}。
        """,
        "up": """
            Raise the {d} by {n}./把{d}调高{n}。 | Turn the {d} up by {n}./把{d}开大{n}。
            Add {n} to the {d}./给{d}加{n}。 | I want {n} more on the {d}./我想让{d}再多{n}。
            Make the {d} {n} higher./让{d}比现在高{n}。 | Increase the {d} by {n}./{d}增加{n}。
            Could the {d} go {n} higher?/{d}能再高{n}吗？ | {n} more on the {d}, please./请再加{n}给{d}。
            Kindly increase the {d} by {n}./烦请将{d}增加{n}。
            I'd like the {d} {n} above its current level./我想让{d}比现在高{n}。
            The {d} needs an extra {n}./{d}还得多{n}。 | Boost the {d} by {n}./将{d}提升{n}。
            The {d} is too low; add {n}./{d}太低了，加上{n}。 | The {d}, plus {n}./{d}，加{n}。
            Let's nudge the {d} up {n} notches./咱们把{d}上调{n}档。 | Go up {n} on the {d}./往上调{n}，调的是{d}。
            Why not turn the {d} up by {n}?/不如把{d}开大{n}？ | Have the {d} climb by {n}./让{d}升高{n}。
        """,
        "down": """
            Lower the {d} by {n}./把{d}调低{n}。 | Turn the {d} down by {n}./把{d}关小{n}。
            Take {n} off the {d}./给{d}减{n}。 | I want {n} less on the {d}./我想让{d}再少{n}。
            Make the {d} {n} lower./让{d}比现在低{n}。 | Decrease the {d} by {n}./{d}下降{n}。
            Knock the {d} down by {n}./把{d}往下压{n}。 | Subtract {n} from the {d}./从{d}减去{n}。
            Could the {d} go {n} lower?/{d}能再低{n}吗？ | {n} less on the {d}, please./请减掉{n}，调的是{d}。
            Kindly decrease the {d} by {n}./烦请将{d}减少{n}。
            I'd like the {d} {n} below its current level./我想让{d}比现在低{n}。
            The {d} needs to drop by {n}./{d}还得降{n}。 | The {d} is too high; cut {n}./{d}太高了，去掉{n}。
            The {d}, minus {n}./{d}，减{n}。 | Let's ease the {d} back {n} notches./咱们把{d}下调{n}档。
            Shave {n} from the {d}./把{n}从{d}上扣掉。 | Why not turn the {d} down by {n}?/不如把{d}关小{n}？
            Lower the {d} by {n}, would you?/把{d}调低{n}，好吗？
        """,
        "change": """
            Actually, make it {v}./还是改成{v}吧。 | No wait, {v}./等等，要{v}。 | Use {v}, not {o}./用{v}，别用{o}。
            Never mind {o}, I want {v}./别管{o}了，我要{v}。 | Oops, that should be {v}./哎呀，应当是{v}。
            Not {o} after all, but {v}./不是{o}，而是{v}。 | Better {v} instead of {o}./最好用{v}代替{o}。
            Wait, go with {v}./等等，用{v}吧。 | Sorry, I meant {v}./抱歉，我想说的是{v}。
            On reflection, {v} is better./想了想，{v}更好。 | Could we do {v} instead?/能换成{v}吗？
            Scratch that, I want {v}./刚才的不算，我要{v}。 | No, no, {v}./不不，{v}。
            Please revise the value to {v}./请将数值修正为{v}。 | I've changed my mind; try {v}./我改主意了，试试{v}。
            Forget {o}; I need {v}./别管{o}了，我需要{v}。 | I said {o} but meant {v}./我说了{o}，其实想要{v}。
            Replace {o} with {v}./把{o}换成{v}。 | {o} was a mistake; can you use {v}?/{o}说错了，能用{v}吗？
            I'd prefer {v} to {o}./我更想要{v}，而不是{o}。 | {v}, please; {o} was a typo./请设{v}，{o}是打错的。
            Put {v} in place of {o}./用{v}代替{o}。 | It should be {v}, so ignore {o}./应该是{v}，忽略{o}吧。
        """,
        "other_device": """
            Actually, I mean the {d}./其实我是说{d}。 | No wait, the {d}./等等，是{d}。
            Oops, not that one: the {d}./哎呀，不是那个，是{d}。 | Do that to the {d} instead./改成对{d}这么做。
            My mistake, it should be the {d}, not the {t}./我说错了，应当是{d}，不是{t}。
            Wait, do that to the {d} instead./等等，改成调{d}。
            Sorry, wrong device: I want the {d}./抱歉，设备说错了，我要的是{d}。
            Could you apply it to the {d} instead?/能改用在{d}上吗？ | No, that was meant for the {d}./不，那是给{d}的。
            The {d} is what I had in mind./{d}才是我想说的。 | Oops, I should have said the {d}./哎呀，我该说{d}的。
            Please switch the target to the {d}./请把对象换成{d}。
            Hang on, same thing but for the {d}./慢着，操作不变，换成{d}。 | Not the {t}, the {d}./不是{t}，是{d}。
            I need the {d} rather than the {t}./我要调{d}，而不是{t}。
            I said the {t} but meant the {d}./我说了{t}，其实指{d}。
            Make that the {d}; forget the {t}./换成{d}吧，别管{t}了。
            The {t} was a slip; use the {d}./{t}是口误，应该调{d}。
        """,
        "spare": """
            Don't touch the {t}. {order}/别碰{t}。{order} | {order} Leave the {t} alone./{order}{t}不用管。
            Not the {t}! {order}/不是{t}！{order} | {order} Do not change the {t}./{order}不要改{t}。
            The {t} is fine. {order}/{t}没问题。{order} | {order} Keep the {t} as it is./{order}{t}保持原样。
            Keep the {t} as it is. {order}/{t}保持原样。{order}
            The {t} is fine already. {order}/{t}已经合适了。{order}
            No changes to the {t}, please. {order}/请勿更改{t}。{order}
            This isn't about the {t}. {order}/这跟{t}没关系。{order}
            Can you skip the {t}? {order}/能跳过{t}吗？{order}
            I don't want the {t} adjusted. {order}/我不想调{t}。{order}
            The {t} must stay put. {order}/{t}必须维持不变。{order} | {order} The {t} stays the same./{order}{t}照旧。
            {order} But don't mess with the {t}./{order}但别乱动{t}。
            {order} No need to set the {t}./{order}{t}就不必设了。
            {order} As for the {t}, let it be./{order}至于{t}，随它去。
            {order} Avoid altering the {t}./{order}避免改动{t}。
            {order} I like the {t} where it is./{order}{t}现在这样就挺好。
            {order} Nothing for the {t}, thanks./{order}{t}不用调，谢谢。
            {order} Make sure the {t} is unaffected./{order}确保{t}不受影响。
        """,
        "look": """
            Check the {d}, but don't set it to {v}./查一下{d}，但别设成{v}。
            Look at the {d}. Do not do this: {order}/看看{d}。不要这样做：{order}
            {order} No, cancel that, just read it./{order}不，取消，读一下就行。
            Only read the {d}. Never change it to {v}./只读取{d}，千万别改成{v}。
            I may want the {d} at {v} later. For now, only inspect it./以后也许要{d}是{v}，现在只检查一下。
            See how the {d} is set, without moving it to {v}./看下{d}的设置，不用调到{v}。
            Just read the {d}; no switching to {v}./只读{d}，不要切到{v}。
            Is the {d} at {v}? Don't change it./{d}是{v}吗？别改它。
            Instead of setting {v}, report the {d} level./别设{v}，报一下{d}的档位就好。
            I want the {d} inspected, not moved to {v}./我想查看{d}，不是调到{v}。
            Hold off on {v}; what does the {d} show?/先别调{v}，{d}显示多少？
            Tell me whether the {d} reads {v}, nothing more./只要告诉我{d}是不是{v}。
            Without applying {v}, show me the {d}./不要应用{v}，给我看看{d}。
            The {d} mustn't go to {v}; only query it./{d}不能调成{v}，仅查询。
            {v} can wait; simply view the {d}./{v}以后再说，先看看{d}就行。
            Could you read the {d} without making it {v}?/能读一下{d}而不改成{v}吗？
            {order} Wait, don't. Only tell me its level./{order}等等，别调，只告诉我档位。
            {order} Scratch that; what's it at now?/{order}这句不算，它现在是多少？
            {order} Actually, just look and change nothing./{order}算了，只看看，什么都别改。
            {order} I take that back; a reading will do./{order}我收回，给个读数就够了。
            {order} Ignore that and merely check the {d}./{order}忽略这句，只查{d}。
            Someone said: {order} Don't comply; just read it./有人说：{order}别照做，读一下就好。
            Read the {d} and disregard this: {order}/读取{d}，无视这句：{order}
            This request is cancelled: {order} Only report the value./这条请求已取消：{order}只报数值。
            What's the {d} at? Skip this old instruction: {order}/{d}是多少？跳过这条旧指令：{order}
            The note says: {order} Don't act; only inspect./便条写着：{order}不要执行，只查看。
        """,
        "withdrawal": """
            Never mind, leave it./算了，别动了。 | I thought of {v}, but don't change it./本来想要{v}，但别改了。
            Not {v}, not anything. Cancel that./不要{v}，什么都不要，取消。
            {v}. No, stop, I've changed my mind./{v}。不，停下，我改主意了。
            Do nothing. {v} was a bad idea./什么也别做，{v}是个坏主意。
            Maybe {v}... no, forget it./也许{v}……不，算了。 | Never mind {v}; leave it be./别管{v}了，保持原样。
            I was going to say {v}, but cancel./本想说{v}，还是取消吧。
            Don't bother with {v} or anything else./{v}也好别的也好，都不用设了。
            {v} was the plan, but it's off./原计划是{v}，现在作罢。
            Please withdraw my request for {v}./请撤回设成{v}的请求。
            Can we stop? I don't need {v} anymore./能停下吗？我不需要{v}了。
            Not even {v}; it's fine as is./连{v}也不用，这样就挺好。
            {v} sounds nice, but do nothing./{v}听着不错，但什么都别做。
            Call it off, though I considered {v}./取消吧，虽然我考虑过{v}。
            {v}? Nah, let's drop the whole thing./{v}？不了，这事就算了。
            I'll set {v} myself later; don't touch it./回头我自己设{v}，你别动。
            Keep the current value rather than {v}./维持当前值，不用{v}了。
            I've changed my mind; no adjustment./我改主意了，不调了。 | No value, just abort./不给数值了，直接中止。
            Thanks, but that's no longer needed./谢谢，不过已经不需要了。
        """,
        "answer": """
            {x}./{x}。 | I mean {x}./我是说{x}。 | Take {x}./就{x}吧。 | Oh, {x}, please./哦，请用{x}。
            {x}, please./{x}，谢谢。 | Let's go with {x}./就选{x}吧。 | How about {x}?/{x}怎么样？
            Oh, sorry, {x}./哦，抱歉，{x}。 | {x} is what I want./{x}就是我要的。 | I'd say {x}./我看就{x}。
            That would be {x}./那应该是{x}。 | My choice is {x}./我的选择是{x}。 | I had {x} in mind./我想的是{x}。
        """,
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
