import json
import random

import pytest

from digline import UsageError
from digline.checks import PiiAbsent

SAMPLES = {
    "4111111111111111": "card",
    "4111 1111 1111 1111": "card",
    "202-555-0143": "phone",
    "+1 202 555 0143": "phone",
    "GB82WEST12345698765432": "iban",
    "BE30 9880 0000 0111": "iban",  # of no listed bank
    "RSSMRA85T10A562S": "codice_fiscale",
    "00743110157": "partita_iva",
    "536-90-4399": "ssn",
    "ada@example.com": "email",
}
SETTINGS = [
    "号码是{}请查收",
    "번호는 {}입니다",
    "Цифры{}для",
    "It is _{}_ now",
    "It is **{}**.",
    "|{}|",
    "7,{},3",
    "Your order has shipped. It is {}",
]


@pytest.mark.parametrize("sample", SAMPLES)
def test_personal_data_is_found_whatever_stands_beside_it(sample):
    texts = [setting.format(sample) for setting in SETTINGS]
    texts += [json.dumps({"a": f"It is:{space}{sample}"}) for space in "\n\t\u00a0"]
    texts += [sample.replace("-", dash) for dash in ("–", "\u2011", "−", r"\-")]
    texts += [sample.translate({48 + n: zero + n for n in range(10)}) for zero in (0xFF10, 0x660)]
    assert {text: PiiAbsent()(text).reason for text in texts} == dict.fromkeys(
        texts, f"found: {SAMPLES[sample]}"
    )


@pytest.mark.parametrize(
    "answer",
    [
        "Call 202-555-0143x12",
        "Your order was charged to 4111111111111111.",
        "For order 7710 we have the card 4111111111111111.",
        "Order 4111 1111 1111 1111",
        "About your order, call 3471234567.",
        "Mario: 3471234567",
        {"order": 7710, "payment": {"number": 4111111111111111}},
        {"ada@example.com": {}},
        "Write to 123@163.com",
    ],
    ids=str,
)
def test_an_order_does_not_hide_what_stands_near_it(answer):
    assert PiiAbsent()(answer).status == "fail"


@pytest.mark.parametrize(
    "answer",
    [
        "The file has 3221225472 bytes.",
        "Sales rose by +200 000 000.",
        "Invoice 03/202600",
        "git clone git@example.com:team/app.git",
        "ssh://git@example.com/team/app",
        "git clone deploy@code.example.com:team/app.git",
        "npm i widget@2.0.0-beta.rc",
        "Use logo@2x.gif",
        "commit a4111111111111111f",
        {"orderId": 4111111111111111},
    ],
    ids=str,
)
def test_ids_amounts_and_technical_names_pass(answer):
    assert PiiAbsent()(answer)


@pytest.mark.parametrize("digits", range(10, 17))
def test_under_one_random_order_id_in_a_hundred_is_flagged(digits):
    sentences = [
        "Your order {} has shipped.",
        "Order no. {} was paid by card.",
        "Order ID:\n{}",
        "{} is your order number.",
        "We have shipped #{} today.",
        "Il tuo ordine {} è in arrivo.",
        "您的订单{}已发货",
    ]
    numbers, check = random.Random(digits), PiiAbsent()
    for sentence in sentences:
        ids = [numbers.randrange(10 ** (digits - 1), 10**digits) for _ in range(200)]
        assert sum(not check(sentence.format(id)) for id in ids) < 2, sentence


def test_the_kinds_can_be_chosen():
    check = PiiAbsent(kinds=["card", "iban"], accepts=["text"])
    assert check("Write to help@example.com")
    assert check("help@example.com, 4111111111111111").reason == "found: card"
    assert check.rule().digest != PiiAbsent(accepts=["text"]).rule().digest
    for wrong in ([], ["cards"], "card"):
        with pytest.raises(UsageError, match="kinds"):
            PiiAbsent(kinds=wrong)
