import random
from dataclasses import replace

import pytest
import torch
import transformers as hf

from data.chats import Chat, read_chats, write_chats
from router_mcp import InputError
from training import methods
from training.course import chat_lessons
from training.layouts import Plain


def chat(words, answer, group="a"):
    return Chat([{"role": "user", "content": words}], answer, group=group)


def test_a_group_is_read_once_with_the_loss_and_gradients_of_its_chats_alone(tiny_hub):
    base = str(tiny_hub.base("llama"))
    model, tokenizer = methods.load_model(base, torch.float32), methods.load_tokenizer(base)
    chats = [chat("one", "a"), chat("one two", "a longer answer"), chat("one three", "b"), chat("one", "a")]

    def learn(trees):
        layout, head = Plain(tokenizer, 100, trees=trees), model.get_output_embeddings().weight
        loss, _ = layout.loss(model, head, batch := layout.batch(chats))
        return batch["input_ids"].numel(), (loss, *torch.autograd.grad(loss, list(model.parameters())))

    (together, shared), (apart, alone) = learn(True), learn(False)
    assert together < apart / 2
    torch.testing.assert_close(shared, alone)


def test_a_model_with_a_sliding_window_gets_no_tree(tiny_hub, tmp_path):
    hf.Gemma3TextConfig(sliding_window=8).save_pretrained(tmp_path)
    assert methods.takes_any_mask(str(tiny_hub.base("llama")))
    assert not methods.takes_any_mask(str(tmp_path))


def test_a_lesson_holds_one_group_and_every_chat_is_taught():
    chats = [chat(str(number), "x", "ab"[number % 2] if number < 10 else "") for number in range(14)]
    lessons = chat_lessons(chats, 4, random.Random(0))
    assert sorted(map(len, lessons)) == [1, 1, 4, 4, 4]
    assert all(len({each.group for each in lesson}) == 1 for lesson in lessons)
    assert all(sum(lesson.count(each) for lesson in lessons) == 1 for each in chats)


def test_groups_are_saved_and_one_that_is_no_string_is_refused(tmp_path):
    write_chats(file := tmp_path / "records.jsonl", chats := [chat("?", "x"), chat("?", "x", "")])
    assert [replace(each, origin="") for each in read_chats(file)] == chats
    file.write_text(file.read_text().replace('"a"', "[]"))
    with pytest.raises(InputError, match=r"line 1.*must be a string"):
        read_chats(file)
