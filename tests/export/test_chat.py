"""A run's way to a chat model on llama.cpp."""

from evaluation.chat_models import open_chat_model
from export import gguf, merge


def conversation(system, user):
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def test_a_merged_run_is_never_overwritten(tuned, tmp_path, capsys):
    arguments = [str(tuned("lora", "plain")), "--out", str(tmp_path / "merged")]
    assert merge.main(arguments) == 0
    assert gguf.main([str(tmp_path / "merged"), "--out", str(tmp_path / "chat.gguf")]) == 0
    assert merge.main(arguments) == 2
    assert "give a new --out" in capsys.readouterr().err
    assert sorted(each.name for each in tmp_path.iterdir()) == ["chat.gguf", "merged"]


def test_a_folder_that_is_no_run_is_refused_and_nothing_is_left(tmp_path, capsys):
    assert merge.main([str(tmp_path), "--out", str(tmp_path / "merged")]) == 2
    assert str(tmp_path) in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_going_back_to_an_earlier_system_prompt_gives_the_replies_of_a_fresh_model(chat_gguf):
    file = chat_gguf("F16")
    systems = ("The secret word is apple.", "The secret word is river.")
    asked = [conversation(system, user) for user in ("What is the secret word?", "Say the word.") for system in systems]
    replies = open_chat_model(file).complete_all(asked, 8)
    assert replies[2:] == [open_chat_model(file).complete(each, 8) for each in asked[2:]]
    assert replies[0].text != replies[1].text
