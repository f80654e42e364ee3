"""The phrases of the training split, in the format of `phrases`. Model-written."""

TEXTS = {
    "order": """
        Set the {d} to {v}./把{d}调到{v}。 | I want the {d} at {v}./我想让{d}是{v}。
        {d}: {v}, please./{d}设为{v}，谢谢。 | Make it {v} on the {d}./请用{v}来设置{d}。
        Change the {d} to {v}./将{d}改成{v}。 | Turn the {d} up to {v}./把{d}开大到{v}。
        Turn the {d} down to {v}./把{d}关小到{v}。 | Don't forget to set the {d} to {v}./别忘了把{d}设到{v}。
        Would you move the {d} to {v}?/可以把{d}调成{v}吗？ | {v} for the {d}, thanks./{v}，给{d}设上。
        Why not run the {d} at {v}?/不如让{d}用{v}吧。 | Bring the {d} up to {v}./把{d}升到{v}。
        Could you put the {d} on {v}?/能把{d}开到{v}吗？ | {v} for the {d}, please./{v}，给{d}设上，谢谢。
        {v} is where the {d} should be./{v}才是{d}该有的值。 | Check that the {d} gets set to {v}./确认把{d}设成{v}。
        Don't wait, switch the {d} to {v}./别等了，把{d}切到{v}。
        Why don't we try the {d} at {v}?/不如把{d}调成{v}试试？ | The {d} needs to go to {v}./{d}得调到{v}。
        Dial in {v} on the {d}./把{v}设到{d}上。 | Kindly configure the {d} to {v}./烦请将{d}配置为{v}。
        Assign {v} to the {d}./将{v}赋给{d}。 | The {d}, {v}, now./{d}，{v}，马上。
        Would you mind moving the {d} to {v}?/麻烦把{d}拨到{v}好吗？ | Let's run the {d} at {v}./咱们让{d}按{v}运行吧。
        Make sure the {d} ends up at {v}./确保{d}最后是{v}。 | I wish the {d} were at {v}./要是{d}能调到{v}就好了。
        Level {v} would suit the {d}; apply it./{v}档适合{d}，设上吧。
        No need to ask, make the {d} {v}./不用问，{d}直接改成{v}。 | Go with {v} on the {d}./就用{v}来设置{d}。
        New target for the {d}: {v}./{d}的新目标值：{v}。 | Hey, crank the {d} to {v}./喂，{d}给我拧到{v}。
        Don't leave the {d} alone; make it {v}./别放着{d}不管，调成{v}。
        Can I get {v} on the {d}?/能按{v}给我调好{d}吗？ | Time to update the {d} to {v}./该把{d}更新为{v}了。
        Put the {d} at {v}, please./请把{d}设为{v}。 | Could you bring the {d} to {v}?/能把{d}调到{v}吗？
        I need the {d} at {v}./我需要{d}在{v}。 | {v} on the {d}, thanks./{d}要{v}，谢谢。
        Just make the {d} {v}./直接把{d}弄成{v}就行。
        Don't ask, just switch the {d} to {v}./别问了，直接把{d}换成{v}。
        No need to check, the {d} goes to {v}./不用查了，{d}改成{v}。
        I never like the {d} like this; make it {v}./我从来不喜欢{d}这样，改成{v}吧。
        Would you mind changing the {d} to {v}?/麻烦你把{d}改到{v}好吗？
        Let's try {v} for the {d}./咱们把{d}调成{v}试试。
        The {d} should be at {v}, so fix that./{d}应该是{v}，改过来吧。 | Dial the {d} to {v}./把{d}拧到{v}。
        How about moving the {d} to {v}?/把{d}调到{v}怎么样？
        I'd like {v} as the new level for the {d}./我想用{v}作为{d}的新档位。
        Hey, get the {d} to {v} for me./嘿，帮我把{d}弄到{v}。
        Don't forget to put the {d} on {v}./别忘了把{d}调到{v}。
        Check the {d} and set it to {v}./查查{d}，然后设成{v}。
        Whatever the {d} shows now, make it {v}./不管{d}现在显示多少，都改成{v}。
        New value for the {d}: {v}./{d}的新数值：{v}。 | Can I have the {d} at {v}?/可以给我把{d}设在{v}吗？
        Time to turn the {d} to {v}./该把{d}调到{v}了。
        Please update the {d} so it reads {v}./请更新{d}，让它显示{v}。
        It would be great to have the {d} at {v}./要是能把{d}调到{v}就太好了。
        {v} is what I want the {d} set to./{v}就是我想给{d}设的值。
        Kindly adjust the {d} to exactly {v}./劳驾将{d}调整至正好{v}。 | For the {d}, enter {v}./{d}那里，输入{v}。
        Never mind the old value, the {d} needs {v}./别管原来的值，{d}得设成{v}。
        Look, I just want the {d} on {v}./你看，我只是想让{d}到{v}。
        Take the {d} to {v} right away./马上把{d}调至{v}。
        Do me a favor and set {v} on the {d}./帮个忙，给{d}设个{v}。
        I can't reach the {d}; put it at {v}./我够不着{d}，把它调到{v}。
        See that the {d} gets changed to {v}./记得把{d}改为{v}。 | Use {v} for the {d} from now on./从现在起{d}用{v}。
        The {d}? Make that {v}./{d}啊？改成{v}。 | Any chance you could pop the {d} on {v}?/方便把{d}开到{v}吗？
        Don't leave the {d} as is, I want {v}./别让{d}保持原样，我要{v}。
        We're going to need {v} on the {d}./我们得把{d}设到{v}。
        Okay, go ahead and program the {d} for {v}./好，去把{d}设定为{v}吧。
        Give the {d} a setting of {v}./把{d}的设定值定为{v}。
        I'd be happier with the {d} at {v}./{d}调到{v}我会更舒服。 | Quick, the {d} to {v}!/快，{d}调{v}！
        Tell the {d} to go to {v}./让{d}变到{v}。
        If you don't mind, reset the {d} to {v}./不介意的话，把{d}重设为{v}。
        {v} sounds right, so apply it to the {d}./{v}挺合适，就给{d}设上吧。
        Only change the {d}, and make it {v}./只改{d}，改成{v}。
        I just checked, and the {d} has to go to {v}./我刚查过，{d}必须调到{v}。
    """,
    "vague": """
        Adjust the {d}./调一下{d}。 | The {d} needs changing./{d}需要改一改。 | Change the {d} for me./帮我改改{d}。
        I don't like how the {d} is set./我不喜欢{d}现在的设置。 | Can you fix the {d}?/能把{d}调调吗？
        Give the {d} a new setting./给{d}换个设置。 | Could you tweak the {d}?/能微调一下{d}吗？
        I want the {d} at another level./我想给{d}换个档位。 | Do something about the {d}./处理一下{d}吧。
        Give the {d} a new value./给{d}设个新值。 | Kindly reconfigure the {d}./烦请重新配置{d}。
        The {d} feels wrong; fix it./{d}感觉不对，调调吧。 | Let's change the {d}./咱们改一下{d}吧。
        A different setting for the {d}, please./{d}换个设置，谢谢。
        Would you mind setting the {d}?/麻烦设置一下{d}好吗？ | I wish the {d} were set differently./真希望{d}换个数值。
        Time to retune the {d}./该重新调节{d}了。 | Don't forget to alter the {d}./别忘了修改{d}。
        Help me get the {d} right./帮我把{d}调合适。 | Could you set the {d} for me?/能帮我设置{d}吗？
        I want the {d} at a different level./我想让{d}换个档位。 | Please do something about the {d}./请把{d}调调吧。
        Don't leave the {d} like that./别让{d}就那样放着。 | Just change the {d}, okay?/直接把{d}改了，好吗？
        I checked the {d} and it needs a new value./我查过{d}了，得换个数值。
        The {d} is never right; fix it./{d}从来都不合适，改改吧。
        Would you mind tweaking the {d}?/麻烦你微调下{d}好吗？
        Let's try another setting on the {d}./咱们给{d}换个设置试试。 | Time to update the {d}./该更新{d}的设定了。
        Put the {d} on something else./把{d}调成别的。 | Hey, the {d} could use an adjustment./嘿，{d}得调调了。
        How about changing the {d}?/把{d}改改怎么样？ | I need the {d} set differently./我需要把{d}设成别的值。
        New value for the {d}, please./请给{d}设个新数值。 | Don't forget to set the {d}./别忘了设置{d}。
        Can we move the {d} off its current value?/能把{d}从现在的值调开吗？
        I'm not happy with the {d}, so change it./我对{d}不满意，改改吧。
        Kindly alter the level of the {d}./劳驾调整{d}的档位。
        The {d}? Yeah, that has to change./{d}啊？对，那个得改。 | Make sure the {d} gets adjusted./确保把{d}调好。
        Go ahead and dial in the {d}./去把{d}调好吧。 | Any chance you could sort out the {d}?/方便把{d}调合适吗？
        Look, the {d} can't stay where it is./你看，{d}不能停在现在这个值。
        I'd like to switch the {d} to a new number./我想把{d}换成新的数字。
        Why not give the {d} a different setting?/不如给{d}换个设定吧？ | Quick, set the {d}!/快，设置{d}！
        Help me get the {d} where I want it./帮我把{d}调到我想要的位置。
        Whatever the {d} shows now, I want it changed./不管{d}现在显示多少，我都想改掉。
        No need to check the {d}, just adjust it./不用查{d}，直接调就行。
        It would be great if you retuned the {d}./你要是能重新调调{d}就太好了。
        We're going to have to modify the {d}./我们得修改{d}了。
        About the {d}: it should be something else./说到{d}，应该换成别的值。
        Do me a favor and turn the {d} to a new level./帮个忙，把{d}调到新的档位。
        Only the {d} needs to be set./只有{d}需要设置。
        That value on the {d} won't do; replace it./{d}那个数值不行，换掉。
        If you don't mind, bring the {d} to a better level./不介意的话，把{d}调得合适些。
        I've been meaning to have you change the {d}./我早就想让你改改{d}了。
    """,
    "copy": """
        Copy the level of the {s} to the {d}./把{s}的数值复制到{d}。 | Make the {d} match the {s}./让{d}和{s}一样。
        Read the {s}, then set the {d} to that./先看{s}，再把{d}设成那个值。
        Set the {d} like the {s}./把{d}调得跟{s}相同。 | The {d} gets the value that the {s} has./{d}就取{s}现有的值。
        Take the number from the {s} and put it on the {d}./从{s}取数，填到{d}上。
        Set the {d} to whatever the {s} shows./把{d}设成{s}显示的值。
        Can the {d} take the level of the {s}?/{d}能用{s}的档位吗？
        Bring the {d} in line with the {s}./把{d}向{s}看齐。 | I want the {d} equal to the {s}./我想让{d}等于{s}。
        The {d} should follow the {s}./{d}应该跟着{s}设。 | Give the {d} the value from the {s}./给{d}设上{s}的数值。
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
        Set the {d} to whatever the {s} is at./把{d}调到{s}现在的值。
        Could you give the {d} the same value as the {s}?/能给{d}设成和{s}相同的值吗？
        I need the {d} where the {s} is./我需要{d}调到{s}所在的档位。
        The {d} should take its value from the {s}./{d}应该采用{s}的数值。
        Just sync the {d} to the {s}./直接把{d}同步成{s}的值。 | For the {d}, copy the {s}./{d}就照搬{s}的设置。
        Don't ask, put the {d} at the level of the {s}./别问了，把{d}调到{s}的档位。
        Have the {d} mirror the {s}, please./请让{d}照着{s}来。
        How about setting the {d} like the {s}?/把{d}设得跟{s}相同怎么样？
        Change the {d} to the number on the {s}./把{d}改成{s}上的数字。
        I'd like the {d} to read what the {s} reads./我想让{d}显示{s}现在的读数。
        New value for the {d}: same as the {s}./{d}的新数值：同{s}。
        Adjust the {d} until it equals the {s}./调节{d}，直到它等于{s}。
        Never mind what the {d} says; use the value of the {s}./别管{d}显示多少，改用{s}的值。
        Would you mind matching the {d} to the {s}?/麻烦把{d}调成跟{s}相同好吗？
        Update the {d} after checking the {s}, same value./更新{d}，先查{s}，用相同的值。
        Let's run the {d} at the setting the {s} has./咱们让{d}按{s}的设定运行吧。
        The {d} gets whatever the {s} shows./{d}就设成{s}显示的数。
        Hey, dial the {d} to where the {s} sits./嘿，把{d}拧到{s}那个位置。
        Overwrite the {d} with the reading from the {s}./把{d}的值替换为{s}的读数。
        Only change the {d}, so it agrees with the {s}./只改{d}，让它与{s}相同。
        Can the {d} borrow its setting from the {s}?/{d}能借用{s}的设置吗？
        Don't forget to level the {d} with the {s}./别忘了把{d}调到与{s}持平。
        Copy the {s} to the {d}./把{s}的值复制给{d}。
        Whatever the {s} is at, set the {d} to that./{s}是多少，就把{d}设成多少。
        Check the {s} and put that value on the {d}./查查{s}，把那个值设给{d}。
        Take the number from the {s} and give it to the {d}./取{s}的数字，用到{d}上。
        The {s} is just right; make the {d} the same./{s}刚刚好，把{d}也调成那样。
        Could you apply the level of the {s} to the {d}?/能把{s}的档位应用到{d}吗？
        Use the {s} as the model for the {d}./以{s}为准来设置{d}。
        See what the {s} shows? I want that on the {d}./看到{s}显示的数了吗？我要{d}也是那个数。
        Don't touch the {s}, just match the {d} to it./别动{s}，只要把{d}调成跟它相同。
        Read the {s}, then set the {d} likewise./读取{s}，再把{d}照样设置。
        I like where the {s} is, so move the {d} there./我喜欢{s}现在的档位，把{d}也调过去。
        Please carry the setting of the {s} over to the {d}./请把{s}的设定沿用到{d}上。
        What the {s} has, the {d} should get too./{s}是什么值，{d}也该设成什么值。
        From the {s} to the {d}, copy the value./从{s}往{d}复制数值。
        How about using the value of the {s} for the {d}?/把{s}的值用在{d}上怎么样？
        Look at the {s} and bring the {d} to that level./看看{s}，把{d}调到那个水平。
        The {s} has the number I need on the {d}./{s}上的数就是我要给{d}设的。
        Mirror the {s} onto the {d}, thanks./把{s}的设置照搬到{d}，谢谢。
        Never change the {s}; have the {d} match it./千万别改{s}，让{d}向它看齐。
        Going by the {s}, set the {d} to the same./照着{s}，把{d}设成相同的值。
        Would you duplicate the {s} setting on the {d}?/可以把{s}的设置复制到{d}上吗？
        Find out where the {s} is and put the {d} there./查出{s}在哪个档，把{d}也调到那里。
        Same as the {s} for the {d}, please./请按{s}的值来设{d}。
        Let the value on the {s} replace that of the {d}./用{s}的值替换{d}的值。
        However the {s} is set, I want the {d} that way./{s}怎么设的，我要{d}也怎么设。
    """,
    "up": """
        Raise the {d} by {n}./把{d}调高{n}。 | Turn the {d} up by {n}./把{d}开大{n}。 | Add {n} to the {d}./给{d}加{n}。
        I want {n} more on the {d}./我想让{d}再多{n}。 | Make the {d} {n} higher./让{d}比现在高{n}。
        Increase the {d} by {n}./{d}增加{n}。 | Could the {d} go {n} higher?/{d}能再高{n}吗？
        {n} more on the {d}, please./请再加{n}给{d}。 | Kindly increase the {d} by {n}./烦请将{d}增加{n}。
        I'd like the {d} {n} above its current level./我想让{d}比现在高{n}。
        The {d} needs an extra {n}./{d}还得多{n}。 | Boost the {d} by {n}./将{d}提升{n}。
        The {d} is too low; add {n}./{d}太低了，加上{n}。 | The {d}, plus {n}./{d}，加{n}。
        Let's nudge the {d} up {n} notches./咱们把{d}上调{n}档。 | Go up {n} on the {d}./往上调{n}，调的是{d}。
        Why not turn the {d} up by {n}?/不如把{d}开大{n}？ | Have the {d} climb by {n}./让{d}升高{n}。
        Turn the {d} up by {n}, please./请把{d}往上调{n}。 | Could you increase the {d} by {n}?/能把{d}增加{n}吗？
        I need the {d} {n} higher./我需要{d}再高{n}。 | {n} more on the {d}, thanks./{d}再多{n}，谢谢。
        Just bump the {d} up {n}./直接把{d}上调{n}就行。
        Don't ask, just boost the {d} by {n}./别问了，直接把{d}提高{n}。
        Check the {d} and set it {n} higher./查查{d}，然后设高{n}。
        Set the {d} to {n} above its current value./把{d}设成比当前值高{n}。
        The {d} should go up by {n}./{d}应该升{n}。 | Would you mind raising the {d} by {n}?/麻烦你把{d}升高{n}好吗？
        Let's try the {d} {n} points higher./咱们把{d}调高{n}个点试试。
        How about nudging the {d} up by {n}?/把{d}往上拨{n}怎么样？
        Whatever the {d} shows, add {n}./不管{d}显示多少，都加上{n}。
        Hey, bring the {d} up {n} for me./嘿，帮我把{d}调大{n}。
        Don't forget to lift the {d} by {n}./别忘了把{d}抬高{n}。
        I'd like an increase of {n} on the {d}./我想让{d}的数值增大{n}。
        The {d} is too low; change it by {n}./{d}太低了，调高{n}。
        Make the {d} {n} more than it is now./让{d}比现在多{n}。 | Time to dial the {d} up by {n}./该把{d}拧大{n}了。
        Kindly adjust the {d} upward by {n}./劳驾将{d}向上调整{n}。 | The {d}? Up {n}./{d}啊？升{n}。
        Can I have {n} added to the {d}?/可以给{d}加上{n}吗？
        Never mind checking, move the {d} up {n}./不用查了，把{d}往高调{n}。
        Make sure the {d} ends up {n} higher./确保{d}最后比现在高{n}。 | Go {n} higher with the {d}./{d}再往上走{n}。
        Why not increase the {d} by {n}?/不如把{d}加大{n}吧？ | Quick, put {n} more on the {d}!/快，给{d}再加{n}！
        It would be great if the {d} rose by {n}./要是{d}能上升{n}就太好了。
        For the {d}, use its current value plus {n}./{d}就用当前值加{n}。
        Do me a favor and step the {d} up by {n}./帮个忙，把{d}提{n}。
        Look, I just want the {d} raised by {n}./你看，我只是想把{d}调高{n}。
        {n} is how much the {d} has to go up./{n}就是{d}要上调的幅度。
        Only change the {d}: up by {n}./只改{d}：上调{n}。
        Any chance you could push the {d} up {n}?/方便把{d}往上推{n}吗？
        We're going to need {n} more from the {d}./我们需要{d}再大{n}。
        Don't leave the {d} there; take it up {n}./别让{d}停在那儿，升个{n}。
        From where it is now, put the {d} {n} higher./在现有基础上，把{d}提升{n}。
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
        Lower the {d} by {n}, would you?/把{d}调低{n}，好吗？ | Turn the {d} down by {n}, please./请把{d}往下调{n}。
        Could you decrease the {d} by {n}?/能把{d}减少{n}吗？ | I need the {d} {n} lower./我需要{d}再低{n}。
        {n} less on the {d}, thanks./{d}再少{n}，谢谢。 | Just bump the {d} down {n}./直接把{d}下调{n}就行。
        Don't ask, just cut the {d} by {n}./别问了，直接把{d}降低{n}。
        Check the {d} and set it {n} lower./查查{d}，然后设低{n}。
        Set the {d} to {n} below its current value./把{d}设成比当前值低{n}。
        The {d} should go down by {n}./{d}应该降{n}。 | Would you mind lowering the {d} by {n}?/麻烦你把{d}降低{n}好吗？
        Let's try the {d} {n} points lower./咱们把{d}调低{n}个点试试。
        How about nudging the {d} down by {n}?/把{d}往下拨{n}怎么样？
        Whatever the {d} shows, subtract {n}./不管{d}显示多少，都减去{n}。
        Hey, bring the {d} down {n} for me./嘿，帮我把{d}调小{n}。
        Don't forget to drop the {d} by {n}./别忘了把{d}压低{n}。
        I'd like a decrease of {n} on the {d}./我想让{d}的数值减小{n}。
        The {d} is too high; change it by {n}./{d}太高了，调低{n}。
        Make the {d} {n} less than it is now./让{d}比现在少{n}。 | Time to dial the {d} down by {n}./该把{d}拧小{n}了。
        Kindly adjust the {d} downward by {n}./劳驾将{d}向下调整{n}。 | The {d}? Down {n}./{d}啊？降{n}。
        Can I have {n} taken off the {d}?/可以给{d}减掉{n}吗？
        Never mind checking, move the {d} down {n}./不用查了，把{d}往低调{n}。
        Make sure the {d} ends up {n} lower./确保{d}最后比现在低{n}。 | Go {n} lower with the {d}./{d}再往下走{n}。
        Why not reduce the {d} by {n}?/不如把{d}减小{n}吧？ | Quick, knock {n} off the {d}!/快，给{d}再减{n}！
        It would be great if the {d} fell by {n}./要是{d}能下降{n}就太好了。
        For the {d}, use its current value minus {n}./{d}就用当前值减{n}。
        Do me a favor and step the {d} down by {n}./帮个忙，把{d}降{n}。
        Look, I just want the {d} lowered by {n}./你看，我只是想把{d}调低{n}。
        {n} is how much the {d} has to go down./{n}就是{d}要下调的幅度。
        Only change the {d}: down by {n}./只改{d}：下调{n}。
        Any chance you could push the {d} down {n}?/方便把{d}往下推{n}吗？
        We're going to need {n} less from the {d}./我们需要{d}再小{n}。
        Don't leave the {d} there; take it down {n}./别让{d}停在那儿，降个{n}。
        From where it is now, put the {d} {n} lower./在现有基础上，把{d}调降{n}。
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
        Wait, {v} would suit me better./等等，{v}更适合我。
        Forget that number and go with {v}./别管那个数了，就用{v}。
        Sorry, slip of the tongue: {v}./抱歉，口误，是{v}。 | Hmm, let's land on {v} after all./嗯，最后还是定在{v}吧。
        Scratch that. {v}./刚才的不算。{v}。 | Keep the device, but the value should be {v}./设备不变，但数值应该是{v}。
        I've changed my mind, I'd like {v}./我改主意了，想要{v}。
        Oops, I misread my note. It says {v}./哎呀，我看错便条了，上面写的是{v}。
        Hold on, is it too late to ask for {v}?/慢着，现在改要{v}还来得及吗？
        No, don't use that figure, use {v}./不，别用那个数，用{v}。 | Correction: the target is {v}./更正：目标值是{v}。
        You know what, just put it at {v}./这样吧，直接调到{v}。 | Please amend my request to {v}./请把我的要求改为{v}。
        Never mind what I said, it needs to be {v}./别管我刚才说的，得是{v}才行。
        Or rather {v}, if you don't mind./或者还是{v}吧，麻烦你了。
        Ugh, typo. That was supposed to read {v}./唉，打错了，本来要写{v}的。
        Cancel that value; {v} is the right level./取消那个值，{v}才合适。
        My partner prefers {v}, so do that instead./我爱人更喜欢{v}，那就改成这个吧。
        Stop, I got it wrong, bring it to {v}./停，我弄错了，给它调到{v}。
        Come to think of it, {v} makes more sense./仔细想想，{v}更合理。
        I just checked, and we actually need {v}./我刚查过，其实我们需要{v}。
        Forget {o}, I'm after {v}./别管{o}了，我要的是{v}。 | Did I say {o}? I meant {v}./我说的是{o}吗？我是想说{v}。
        Wait, {o} won't do. Try {v}./等等，{o}不行，试试{v}。 | Swap the {o} for {v}, please./请把{o}换成{v}。
        Don't set it to {o}; set it to {v}./别设成{o}，设成{v}。
        Rather than {o}, how about {v}?/与其用{o}，不如用{v}吧？
        {o} was a mistake, it ought to be {v}./{o}是弄错了，应该是{v}。
        I take back {o}. Give me {v}./我收回{o}，给我调成{v}。 | Where I said {o}, read {v}./我说{o}的地方，按{v}算。
        Hang on, {o} is the old setting, now we use {v}./等会儿，{o}是旧设置，现在我们用{v}。
        No to {o}, yes to {v}./不要{o}，要{v}。
        I know I asked for {o}, but {v} feels safer./我知道我要的是{o}，但{v}感觉更稳妥。
        Go for {v} and ignore the {o}./就选{v}，别理那个{o}。
        Actually {v}; no idea why I said {o}./其实是{v}，不知道我怎么说成了{o}。
        Would you put {v} in place of {o}?/能用{v}替掉{o}吗？
        {v} is what I want, so drop {o}./{v}才是我要的，{o}就不要了。
        Sorry, it's {v}. The {o} came out by accident./对不起，是{v}。{o}是不小心说出口的。
        Better {v} than {o}, I think./我觉得{v}比{o}好。 | Let it be {v}, never mind {o}./就{v}吧，不用管{o}了。
        The manual calls for {v}, so skip {o}./说明书要求{v}，所以别用{o}了。
        Wait, I need {v} there, and {o} is wrong./等等，那里我需要{v}，{o}不对。
        Make that {v}, even though I told you {o}./改成{v}吧，虽然我跟你说的是{o}。
        New value: {v}. Cancel {o}./新数值：{v}。取消{o}。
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
        Wait, that was meant for the {d}./等等，那是给{d}设的。
        Forget that device, do the {d}./别管那个设备了，调{d}。
        Sorry, wrong name. It's the {d}./抱歉，名字说错了，是{d}。
        Same number, but on the {d} instead./数值不变，但改设在{d}上。 | No, no, the {d}!/不不，是{d}！
        Hold on, it's the {d} that needs changing./慢着，需要改的是{d}。
        Scratch that, the {d} gets that value./刚才的不算，那个值给{d}。
        I mixed them up; I'm talking about the {d}./我搞混了，我说的是{d}。
        Correction: the target is the {d}./更正：目标是{d}。 | Or rather the {d}, if you would./或者还是{d}吧，劳驾。
        Hmm, let's adjust the {d} instead./嗯，还是改调{d}吧。
        Please redirect that request to the {d}./请把这个请求转到{d}上。
        Don't do it there, do it on the {d}./别在那儿设，在{d}上设。
        What am I saying? I want the {d}./我在说什么呀？我要调的是{d}。
        The value is fine, only it belongs to the {d}./数值没问题，只不过该设给{d}。
        I've changed my mind: just set the {d} to that./我改主意了：只把{d}设成那个值。
        Cancel that and give the {d} the same setting./取消那个，把同样的设置给{d}。
        My bad, I had the {d} in mind./怪我，我心里想的是{d}。
        Stop, switch the order over to the {d}./停，把指令换到{d}上。
        I misread the label, it's really the {d}./我看错标签了，其实是{d}。
        Is it too late to make that the {d}?/现在换成{d}还来得及吗？
        Never mind that device; the {d} is the problem./不用管那个设备，有问题的是{d}。
        Come to think of it, that level is for the {d}./仔细想想，那个档位是给{d}的。
        Ugh, autocorrect. That should read the {d}./唉，输入法的错，应该写{d}。
        Forget the {t}, it's the {d} I'm after./别管{t}了，我要调的是{d}。
        Did I say the {t}? I meant the {d}./我说的是{t}吗？我是想说{d}。
        Leave the {t} alone and use the {d} for that./别动{t}，改设{d}。
        Wait, the {t} is fine; do the {d} instead./等等，{t}没问题，改调{d}吧。
        Swap the {t} for the {d} in that request./把刚才请求里的{t}换成{d}。
        Rather than the {t}, could you set the {d}?/能不设{t}，改设{d}吗？
        Not the {t}, sorry, the {d}./不是{t}，抱歉，是{d}。
        It goes to the {d}; the {t} was a slip./是设给{d}的，{t}是口误。
        Make it the {d} and skip the {t}./改成{d}，{t}就不用了。
        I need the {d} changed, never mind the {t}./我需要改的是{d}，不用管{t}。
        Actually, the {d} in place of the {t}./其实要用{d}替掉{t}。
        Put that on the {d}, though I said the {t}./设到{d}上吧，虽然我说的是{t}。
        The value is for the {d}, so don't touch the {t}./这个值是给{d}的，所以别碰{t}。
        Oh, I want the {d}. Why did I say the {t}?/哦，我要调{d}。我怎么说成{t}了？
    """,
    "spare": """
        Don't touch the {t}. {order}/别碰{t}。{order} | {order} Leave the {t} alone./{order}{t}不用管。
        Not the {t}! {order}/不是{t}！{order} | {order} Do not change the {t}./{order}不要改{t}。
        The {t} is fine. {order}/{t}没问题。{order} | {order} Keep the {t} as it is./{order}{t}保持原样。
        Keep the {t} as it is. {order}/{t}保持原样。{order} | The {t} is fine already. {order}/{t}已经合适了。{order}
        No changes to the {t}, please. {order}/请勿更改{t}。{order}
        This isn't about the {t}. {order}/这跟{t}没关系。{order} | Can you skip the {t}? {order}/能跳过{t}吗？{order}
        I don't want the {t} adjusted. {order}/我不想调{t}。{order}
        The {t} must stay put. {order}/{t}必须维持不变。{order} | {order} The {t} stays the same./{order}{t}照旧。
        {order} But don't mess with the {t}./{order}但别乱动{t}。
        {order} No need to set the {t}./{order}{t}就不必设了。
        {order} As for the {t}, let it be./{order}至于{t}，随它去。
        {order} Avoid altering the {t}./{order}避免改动{t}。
        {order} I like the {t} where it is./{order}{t}现在这样就挺好。
        {order} Nothing for the {t}, thanks./{order}{t}不用调，谢谢。
        {order} Make sure the {t} is unaffected./{order}确保{t}不受影响。
        {order} Wait, make sure the {t} doesn't change./{order}等等，确保{t}不要变。
        {order} Forget about the {t}, it's fine./{order}不用管{t}，它挺好的。
        {order} Hands off the {t}, though./{order}不过别动{t}。
        {order} I don't mean the {t}, mind you./{order}注意，我说的可不是{t}。
        {order} Could you leave the {t} out of it?/{order}能别把{t}算进去吗？
        {order} Just that, nothing for the {t}./{order}就这些，{t}不用调。
        {order} No need to do the same to the {t}./{order}不必对{t}也这么做。
        {order} I'll handle the {t} myself./{order}{t}我自己来弄。
        {order} Oh, and keep the {t} where it is./{order}哦，还有，{t}维持现状。
        {order} Careful not to hit the {t} by mistake./{order}小心别误调了{t}。
        {order} That doesn't apply to the {t}./{order}这不适用于{t}。
        {order} Actually, the {t} is already right, so skip it./{order}其实{t}已经合适了，跳过它吧。
        {order} Not the {t}, okay?/{order}别调{t}，好吗？
        {order} Someone's using the {t}, so don't alter it./{order}有人在用{t}，所以别改它。
        {order} I'd rather the {t} kept its current value./{order}我希望{t}保留当前的值。
        {order} Sorry to fuss, but the {t} mustn't move./{order}抱歉啰嗦了，但{t}不能动。
        {order} The {t} can wait for another day./{order}{t}可以改天再说。
        {order} Do that without disturbing the {t}./{order}照做就好，别影响到{t}。
        Never mind the {t}. {order}/不用管{t}。{order}
        I finally got the {t} right, so leave it. {order}/我好不容易把{t}调好了，别动它。{order}
        Whatever you do, don't set the {t}. {order}/无论如何都别设置{t}。{order}
        Forget the {t} for now; here's what I need. {order}/先别管{t}，我要的是这个。{order}
        Wait, the {t} should stay put. {order}/等等，{t}应该保持不动。{order}
        Can you keep the {t} unchanged? {order}/能让{t}保持不变吗？{order}
        I like the {t} just the way it is. {order}/{t}现在这样我就很喜欢。{order}
        Ignore the {t}. {order}/忽略{t}。{order}
        They're repairing the {t}, so steer clear. {order}/他们在修{t}，别去碰。{order}
        Please note that the {t} is not to be adjusted. {order}/请注意，{t}不得调整。{order}
        I checked the {t} and it needs nothing. {order}/我查过{t}了，不需要调。{order}
        Hold the {t} at its present level. {order}/让{t}保持在目前的档位。{order}
        Don't mix this up with the {t}. {order}/别跟{t}搞混了。{order}
        Hmm, better not mess with the {t}. {order}/嗯，最好别乱动{t}。{order}
        The {t}? No, leave that alone. {order}/{t}？不，那个别动。{order}
        I've decided against changing the {t}. {order}/我决定不改{t}了。{order}
        Only what I say next, and not the {t}. {order}/只做我接下来说的，别动{t}。{order}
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
        Is the {d} at {v}? Just tell me, change nothing./{d}是在{v}吗？告诉我就好，什么都别改。
        Forget setting the {d} to {v}; what's it on now?/别把{d}设成{v}了，它现在是多少？
        I only want a reading of the {d}, not a move to {v}./我只想要{d}的读数，不是要调到{v}。
        Before I decide on {v}, just show me the {d}./在我决定用{v}之前，先给我看看{d}就好。
        Wait, no {v} yet. Read me the {d}./等等，先别设{v}。把{d}的数读给我。
        See if the {d} says {v}, and leave it either way./看看{d}是不是显示{v}，不管是不是都别动。
        Rather than put the {d} at {v}, report its level./别把{d}调到{v}，报告它的档位就行。
        Could you look up the {d} without making it {v}?/能只查查{d}，不把它改成{v}吗？
        Someone said the {d} is on {v}. Verify, don't adjust./有人说{d}在{v}。核实就好，别调。
        The {d}: status only, no change to {v}./{d}：只看状态，不要改成{v}。
        I may want {v} later; for now just check the {d}./我晚点也许要{v}，现在只查查{d}。
        How far is the {d} from {v}? Don't touch it./{d}离{v}还差多少？别碰它。
        I'm not asking for {v}, only what the {d} shows./我不是要设{v}，只是问{d}显示多少。
        Hold off on {v} and tell me where the {d} stands./先别设{v}，告诉我{d}现在是多少。
        Did I leave the {d} at {v}? Look, but don't fix it./我是把{d}留在{v}了吗？看看就好，别改。
        Please read the {d}; I'll set it to {v} myself./请读取{d}，我会自己把它设成{v}。
        Never mind {v}, I just need the value of the {d}./别管{v}了，我只需要知道{d}的数值。
        Even if the {d} isn't {v}, only report it./就算{d}不是{v}，也只汇报就好。
        I was going to put the {d} on {v}, but just read it./我本想把{d}调到{v}，不过读个数就好。
        What does the {d} say? No need to bring it to {v}./{d}显示多少？不用调到{v}。
        Just curious whether the {d} is still at {v}./只是好奇{d}是不是还在{v}。
        Compare the {d} with {v} and keep it as it is./拿{d}跟{v}比比，保持原样就好。
        Don't send {v} to the {d}. Fetch its current value./别给{d}发送{v}，取它的当前值。
        Make the {d} {v}? No, simply tell me its setting./把{d}改成{v}？不，告诉我它的设置就行。
        Have a peek at the {d}; {v} can wait./瞧瞧{d}就好，设{v}的事以后再说。
        My note says {v} for the {d}. Confirm, no edits./我的便条上写{d}是{v}。确认就好，别修改。
        Actually, skip the {v} and just inspect the {d}./其实不用设{v}，查看{d}就好。
        Would you mind reading the {d} instead of setting {v}?/麻烦读取{d}，而不是设成{v}，好吗？
        {order} Wait, don't. Just tell me what it's at./{order}等等，别设。告诉我它现在是多少就行。
        {order} Forget that, I only need a reading./{order}算了，我只需要读数。
        {order} Actually, leave the {d} and report its value./{order}其实别动{d}，报告它的数值就好。
        {order} Scratch that. What does the {d} show?/{order}刚才的不算。{d}显示多少？
        {order} Sorry, I meant check it, not change it./{order}抱歉，我是说查看，不是修改。
        {order} Or rather, just look and let me know./{order}或者还是只看看，再告诉我吧。
        {order} Hold on, no changes yet; read the {d}./{order}慢着，先别改，读取{d}。
        {order} I take that back. Status only, please./{order}我收回这句话。请只报状态。
        {order} Hmm, could you only look it up instead?/{order}嗯，能改成只查不调吗？
        {order} Never mind, just say where the {d} is set./{order}不用了，说说{d}现在设在多少就行。
        {order} Stop! Show me the level and do nothing else./{order}停！给我看档位，别的什么都别做。
        {order} That was a mistake; I just want to see the {d}./{order}那是说错了，我只想看看{d}。
        {order} No, keep it as is and read it out to me./{order}不，保持原样，把数念给我听。
        {order} Changed my mind, a quick check will do./{order}我改主意了，简单查查就够了。
        Don't carry this out, only read the device: {order}/这条别执行，只读取设备：{order}
        Ignore the next order and just check the {d}. {order}/忽略下面的指令，只查查{d}。{order}
        What follows is cancelled; give me a reading. {order}/下面这条已取消，给我读数就好。{order}
        Just report on the {d}. This request is void: {order}/只汇报{d}的情况。这个请求作废：{order}
        I almost said this, but I only want its value: {order}/我差点这么说，但我只想知道它的值：{order}
        Instead of doing this, tell me the current level: {order}/别照这个做，告诉我当前档位就行：{order}
        Read the {d} and forget my old note, which said: {order}/读取{d}，别管我的旧便条，上面写着：{order}
        Look only, please. I no longer want this: {order}/请只查看。这个我不要了：{order}
        What's the {d} at? Don't act on the next bit. {order}/{d}现在是多少？后面这句别照办。{order}
        My boss sent this, but skip it and only check: {order}/老板发来了这条，但别照做，只查看：{order}
        Wait, a readout is all I need, so drop this: {order}/等等，我只要读数，所以这条作罢：{order}
        Could you just view the {d} and not run this? {order}/能只查看{d}，不执行这条吗？{order}
        Treat this as a status check and set nothing: {order}/把这条当作状态查询，什么都别设：{order}
    """,
    "withdrawal": """
        Never mind, leave it./算了，别动了。 | I thought of {v}, but don't change it./本来想要{v}，但别改了。
        Not {v}, not anything. Cancel that./不要{v}，什么都不要，取消。
        {v}. No, stop, I've changed my mind./{v}。不，停下，我改主意了。
        Do nothing. {v} was a bad idea./什么也别做，{v}是个坏主意。 | Maybe {v}... no, forget it./也许{v}……不，算了。
        Never mind {v}; leave it be./别管{v}了，保持原样。 | I was going to say {v}, but cancel./本想说{v}，还是取消吧。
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
        Wait, not {v}. Don't set anything./等等，不要{v}。什么都别设。
        Forget {v}, forget the whole thing./别管{v}了，整件事都算了。
        I was going to say {v}, but let's not bother./我本想说{v}，不过还是别麻烦了。
        {v}. Actually, no, cancel the request./{v}。其实不用了，取消请求吧。
        Make it {v}... hang on, leave it as it is./设成{v}……等会儿，还是保持原样吧。
        Probably {v}, but I'll do it myself later./大概{v}吧，不过我晚点自己来。
        Hmm, {v}? Nah, it's fine the way it is./嗯，{v}？不了，现在这样就挺好。
        Sorry, I had {v} in mind but no longer need it./抱歉，我本来想的是{v}，但现在不需要了。
        Could we call it off? Even {v} won't help./能取消吗？就算{v}也没用。
        Go with {v}. No, stop, I've changed my mind, do nothing./就用{v}。不，停，我改主意了，什么都别做。
        It would have been {v}, but the plan is off./本来会是{v}，可是计划取消了。
        Not {v}, not anything. Just drop it./不要{v}，别的也不要。就此作罢。
        Please disregard my request, {v} included./请忽略我的请求，包括{v}。
        Usually {v}, though today we can skip it./平时是{v}，不过今天就免了。
        Let's try {v}. Oh, we're leaving, never mind./试试{v}吧。哦，我们要走了，不用了。
        {v}, or rather, don't change it at all./{v}，或者干脆别改了。
        Scratch the task; I don't want {v} after all./这个任务不算了，我还是不想要{v}了。
        I thought {v}, but my partner says hands off./我想的是{v}，但我爱人说别动。
        Hold on, {v} was a bad idea. Abort./慢着，{v}不是个好主意。中止吧。
        No need for {v} now, someone else sorted it./现在不用设{v}了，别人已经弄好了。
        You know what, skip {v}, we're done here./这样吧，不设{v}了，到此为止。
        The note says {v}, but I withdraw the request./便条上写的是{v}，但我撤回请求。
        Did I want {v}? Doesn't matter, leave it./我是想要{v}来着吗？无所谓了，别动了。
        Tempted by {v}, yet I'd rather not touch it./有点想设{v}，但我还是宁可不碰它。
        Use {v}. Oops, no, I take it all back./用{v}。哎呀，不，我全部收回。
        Cancel everything, and don't apply {v}./全部取消，也别用{v}。
        Around {v}, I guess... ugh, let's just not./大概{v}左右吧……唉，还是别弄了。
        Thanks, but whether it's {v} or not, I'll pass./谢谢，不过不管是不是{v}，我都不调了。
        Correction: no {v}, and no adjustment either./更正：不要{v}，也不做任何调整。
        {v} sounds right, but I'm not allowed, so stop./{v}听着合适，但我没权限，所以停下吧。
        Instead of setting {v}, just let it be./别设{v}了，就随它去吧。
        I nearly asked for {v}. Consider it cancelled./我差点就要{v}了。就当取消了吧。
        How about {v}? No, wait, another day./{v}怎么样？不，等等，改天再说吧。
        Come to think of it, why bother with {v}? Call it off./仔细想想，何必设{v}呢？取消吧。
        Keep things as they are; {v} was just a thought./维持现状吧，{v}只是随便想想。
        I'd pick {v} if I still wanted it, but I don't./要是还想调我会选{v}，但我不想调了。
        None. I've decided against it./哪个都不要，我决定不调了。 | Wait, forget I asked./等等，就当我没说过。
        Sorry to trouble you, there's nothing to set./抱歉麻烦你了，没什么要设的。
        Can we just drop the whole idea?/这事能不能就算了？
        No value, thanks. Leave it alone./不用设值了，谢谢。别动它。
        Actually, it's comfortable now, so never mind./其实现在挺舒服的，不用了。
        I can't decide, so cancel the job./我拿不定主意，取消这个任务吧。
        Stop there, I'll handle it by hand./就到这儿吧，我手动来弄。
        Oh, that? Not needed anymore./哦，那个啊？已经不需要了。
    """,
    "answer": """
        {x}./{x}。 | I mean {x}./我是说{x}。 | Take {x}./就{x}吧。 | Oh, {x}, please./哦，请用{x}。
        {x}, please./{x}，谢谢。 | Let's go with {x}./就选{x}吧。 | How about {x}?/{x}怎么样？
        Oh, sorry, {x}./哦，抱歉，{x}。 | {x} is what I want./{x}就是我要的。 | I'd say {x}./我看就{x}。
        That would be {x}./那应该是{x}。 | My choice is {x}./我的选择是{x}。 | I had {x} in mind./我想的是{x}。
        It's {x}./是{x}。 | Just {x}, thanks./{x}就好，谢谢。 | Hmm, {x}, I guess./嗯，那就{x}吧。
        Didn't I say? {x}./我没说吗？{x}。 | {x} is what I meant./{x}才是我的意思。 | Use {x}./用{x}。
        I'd like {x}, if you don't mind./不介意的话，我想要{x}。 | Let me check... yes, {x}./我看看……对，{x}。
        Definitely {x}./肯定是{x}。 | Right, I should have said {x}./对，我刚才该说{x}的。
        Could you go for {x}?/能选{x}吗？ | Good question. My answer is {x}./问得好，我的回答是{x}。
    """,
}
