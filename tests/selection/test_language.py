import random

import pytest

from data.mix import Mix, load_mix
from router_mcp.selection.language import detect, is_doubtful

TEXTS = {
    "en": [
        "list my open invoices",
        "invoices",
        "send 你好 to the team",
        "book a table at Café de la Paix for two",
        "flights Los Angeles to Las Vegas",
        "weather São Paulo",
        "email José García",
        'translate "wo ist der nächste Bahnhof, bitte"',
        "ls -la",
        "kubectl get pods",
        "SELECT * FROM usuarios_activos",
    ],
    "zh": [
        "帮我把 staging 上的 deployment 重启一下",
        "打开 https://example.com/a/very/long/path/to/the/page",
        "查詢天氣",
    ],
    "ja": ["東京は今何時ですか", "天気予報", "Stripeの残高"],
    "de": ["wie spät ist es in Tokio", "Licht aus", "Wetter Berlin"],
    "fr": ["quelle heure est-il à Tokyo ?", "allume la lumière", "me\u0301te\u0301o Paris"],
    "es": ["¿qué hora es en Tokio?", "enciende la luz", "hora actual"],
    "pt": ["que horas são em Tóquio?", "apaga a luz"],
    "other": ["Который час в Токио?", "지금 몇 시예요", "zet het licht aan", "bật đèn phòng khách"],
}


@pytest.mark.parametrize(("text", "language"), [(text, code) for code, texts in TEXTS.items() for text in texts])
def test_language(text, language):
    assert detect(text) == language


def test_english_without_evidence_is_doubtful():
    assert all(detect(text) == "en" and is_doubtful(text) for text in ("12345", "hali ya hewa leo", ""))
    assert not any(map(is_doubtful, ("list my open invoices", "git status", "Licht aus", "天气预报")))


def test_held_out_english_is_hardly_ever_taken_for_another_language():
    texts = [row.request for server in load_mix(Mix(), None, {"en"}).validation for row in server.rows]
    assert sum(detect(text) != "en" for text in texts) <= len(texts) / 1_000


def test_any_text_has_a_language():
    chance = random.Random(0)
    for _ in range(300):
        text = "".join(chance.choices("aZé -_/'\"“`¿İß1\0\ud800気の한я😀\n", k=chance.choice([1, 5, 40, 5_000])))
        assert detect(text) in TEXTS
