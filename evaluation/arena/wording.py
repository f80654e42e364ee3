"""Each split's own devices, phrases and tool names. Model-written; pairs are English and Chinese."""

from dataclasses import dataclass

Pair = tuple[str, str]
DOMAINS = ("home", "vehicle", "workspace")
ACTIONS = ("list", "inspect", *DOMAINS, "poll", "clarify", "confirm", "request", "wait", "finish", "refuse")


@dataclass(frozen=True)
class Wording:
    # A task has one of these sets of names for ACTIONS.
    tool_names: tuple[str, ...]
    # By domain: the kinds of device, and the places that they are in.
    kinds: dict[str, tuple[Pair, ...]]
    places: dict[str, tuple[Pair, ...]]
    # {d} is a device, {v} a value, and {s} the device that a value is copied from.
    orders: tuple[Pair, ...]
    orders_without_value: tuple[Pair, ...]
    copies: tuple[Pair, ...]
    changes: tuple[Pair, ...]
    answers: tuple[Pair, ...]
    # Begins every device id, so that no two splits share one.
    id_letter: str


def _pairs(text: str) -> tuple[Pair, ...]:
    return tuple((english, chinese) for english, chinese in (each.split("/") for each in text.split("; ")))


def _by_domain(*texts: str) -> dict[str, tuple[Pair, ...]]:
    return dict(zip(DOMAINS, map(_pairs, texts), strict=True))


WORDINGS = {
    "train": Wording(
        (
            "list_devices get_state set_home set_car set_office check_op ask_user confirm "
            "ask_action wait finish refuse",
            "devices read home_write vehicle_write work_write op_status clarify get_consent need_help sleep done stop",
            "show_all inspect adjust_house adjust_auto adjust_desk poll query_user "
            "ok_check prompt_user pause end abort",
            "scan look put_home put_vehicle put_work track question approve call_user hold complete give_up",
            "catalog view edit_flat edit_van edit_lab follow inquire permit nudge idle close decline",
            "t1 t2 t3 t4 t5 t6 t7 t8 t9 t10 t11 t12",
        ),
        _by_domain(
            "lamp/台灯; heater/暖气; fan/风扇; blind/百叶; speaker/音箱",
            "seat/座椅; vent/风口; window/车窗; screen/屏幕; mirror/后视镜",
            "monitor/显示器; desk/升降桌; projector/投影; microphone/话筒; printer/打印机",
        ),
        _by_domain(
            "kitchen/厨房; bedroom/卧室; hall/走廊; attic/阁楼",
            "front/前排; rear/后排; left/左侧; right/右侧",
            "lobby/大厅; lab/实验室; studio/工作室; boardroom/会议室",
        ),
        _pairs(
            "Set the {d} to {v}./把{d}调到{v}。; "
            "I want the {d} at {v}./我想让{d}是{v}。; {d}: {v}, please./{d}设为{v}，谢谢。; "
            "Make it {v} on the {d}./请用{v}来设置{d}。; Change the {d} to {v}./将{d}改成{v}。"
        ),
        _pairs(
            "Adjust the {d}./调一下{d}。; The {d} needs changing./{d}需要改一改。; Change the {d} for me./帮我改改{d}。"
        ),
        _pairs(
            "Copy the level of the {s} to the {d}./把{s}的数值复制到{d}。; "
            "Make the {d} match the {s}./让{d}和{s}一样。; "
            "Read the {s}, then set the {d} to that./先看{s}，再把{d}设成那个值。; "
            "Set the {d} like the {s}./把{d}调得跟{s}相同。"
        ),
        _pairs(
            "Actually, make it {v}./还是改成{v}吧。; No wait, {v}./等等，要{v}。; Use {v}, not {o}./用{v}，别用{o}。"
        ),
        _pairs("{}./{}。; I mean {}./我是说{}。; Take {}./就{}吧。"),
        id_letter="a",
    ),
    "dev": Wording(
        (
            "enumerate examine tune_home tune_ride tune_work progress ask_which seek_ok "
            "request_step rest wrap_up reject",
        ),
        _by_domain(
            "humidifier/加湿器; curtain/窗帘; radiator/散热器",
            "wiper/雨刷; sunshade/遮阳帘; radio/收音机",
            "scanner/扫描仪; webcam/摄像头; cooler/冷风机",
        ),
        _by_domain(
            "nursery/婴儿房; porch/门廊; cellar/地窖",
            "driver/主驾; passenger/副驾; middle/中排",
            "canteen/食堂; library/资料室; annex/附楼",
        ),
        _pairs("Put the {d} on {v}./{d}开到{v}。; Could the {d} go to {v}?/{d}能弄成{v}吗？"),
        _pairs("Do something about the {d}./处理一下{d}。; Tweak the {d}./{d}微调一下。"),
        _pairs(
            "Whatever the {s} shows, use it for the {d}./{s}是多少，{d}就用多少。; "
            "The {d} should equal the {s}./{d}应该等于{s}。"
        ),
        _pairs("Sorry, I meant {v}./抱歉，我想说的是{v}。; Forget {o}, go with {v}./不要{o}了，换{v}。"),
        _pairs("It's {}./是{}。; {}, I think./应该是{}。"),
        id_letter="v",
    ),
    "test": Wording(
        (
            "browse describe apply_home apply_cabin apply_workplace verify find_out "
            "authorise have_user_act await_user conclude back_out",
        ),
        _by_domain(
            "purifier/净化器; awning/遮阳棚; boiler/热水器",
            "headrest/头枕; dome light/顶灯; subwoofer/低音炮",
            "shredder/碎纸机; whiteboard/电子白板; kiosk/自助机",
        ),
        _by_domain(
            "balcony/阳台; den/书房; bathroom/浴室",
            "third row/第三排; cargo/货厢; centre/中央",
            "reception/前台; archive/档案室; workshop/车间",
        ),
        _pairs(
            "Bring the {d} to {v}./麻烦把{d}定在{v}。; "
            "{v} is what I need on the {d}./{d}我需要{v}。; Dial the {d} to {v}./{d}拨到{v}。"
        ),
        _pairs("The {d} isn't right./{d}不太对。; Sort out the {d}./弄一下{d}。"),
        _pairs(
            "Give the {d} the same setting as the {s}./给{d}用上{s}的设定。; "
            "Carry the {s}'s value over to the {d}./照着{s}的值设置{d}。"
        ),
        _pairs("On second thought, {v}./想了想，还是{v}。; Scrap {o}, I prefer {v}./{o}算了，我更想要{v}。"),
        _pairs("That would be {}./要的是{}。; Go for {}./选{}。"),
        id_letter="s",
    ),
}
