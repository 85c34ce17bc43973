import pytest
from helpers import Scripted, names, write

import openbook

EVIDENCE = [
    "Customers may return a bicycle for a full refund within 30 days of delivery. The bicycle must be clean.",
    "Custom-painted frames cannot be returned. Refunds above 1,500 euros need the approval of Marit de Wit.",
    "The shop in Ghent opened on 2019-03-04. Shipping to Norway costs 85 euros. Shipping to Sweden costs 45 euros.",
]


@pytest.mark.parametrize(
    "claim",
    [
        "The refund window is 30 days.",
        "Bicycles can be returned within thirty days.",
        "Marit de Wit must approve refunds above 1500 euros.",
        "Frames with custom paint are not returnable.",
        "The Ghent shop opened in March 2019.",
        "Shipping to Sweden costs 45 euros.",
    ],
)
def test_a_claim_that_the_evidence_backs_is_supported(handbook, claim):
    verdict = handbook.verify(claim, EVIDENCE)
    assert verdict.supported and all(any(quote in text for text in EVIDENCE) for quote in verdict.quotes)


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("The refund window is 14 days.", "14"),
        ("Bicycles can be returned within sixty days.", "sixty"),
        ("Shipping to Norway costs 45 euros.", "45"),
        ("Shipping to Denmark costs 45 euros.", "Denmark"),
        ("The shop in Ghent opened in April 2019.", "April"),
        ("Refunds above 1,500 euros need the approval of Marit de Vries.", "Vries"),
        ("Custom-painted frames can be returned.", "denies"),
        ("Customers may not return a bicycle within 30 days of delivery.", "denies"),
        ("The bicycle must be dirty.", "entail"),
        ("Cats purr.", "nothing"),
    ],
)
def test_a_claim_that_it_does_not_is_unsupported_with_the_reason(handbook, claim, reason):
    verdict = handbook.verify(claim, EVIDENCE)
    assert verdict.status == "unsupported" and reason in verdict.reason


@pytest.mark.parametrize("claim", ["Die Frist ist 30 Tage.", "Срок возврата 30 дней.", "退款期限是30天。"])
def test_a_claim_in_another_language_is_unchecked(handbook, claim):
    assert handbook.verify(claim, EVIDENCE).status == "unchecked"


def test_bad_arguments_are_named(handbook):
    assert not handbook.verify("Cats purr.", []).supported
    for claim, evidence in (("", EVIDENCE), ("Cats purr.", [1]), (None, EVIDENCE), ("Cats purr.", "x" * 3_000_000)):
        with pytest.raises(openbook.UsageError):
            handbook.verify(claim, evidence)


POLICIES = {
    "policy-old.md": "---\ndate: 2022-01-10\n---\n# Refund policy\n\nCustomers may ask for a refund within 30 days.",
    "policy-new.md": "---\ndate: 2024-06-01\n---\n# Refund policy\n\nCustomers may ask for a refund within 14 days.",
}
REWORDED = POLICIES | {
    "policy-new.md": POLICIES["policy-new.md"].replace(
        "Customers may ask for a refund within", "The time to request a refund is"
    )
}
TABLE = "# Shipping rates {}\n\n| Country | Price |\n|---|---|\n| Norway | {} euros |\n| Sweden | 45 euros |\n"
TABLES = {"rates-2023.md": TABLE.format(2023, 85), "rates-2024.md": TABLE.format(2024, 95)}


@pytest.mark.parametrize(
    ("files", "question", "shown"),
    [
        (
            POLICIES,
            "How many days do customers have to ask for a refund?",
            ["30 days", "14 days", "2022-01-10", "2024-06-01"],
        ),
        (
            REWORDED,
            "How many days do customers have to ask for a refund?",
            ["30 days", "14 days", "2022-01-10", "2024-06-01"],
        ),
        (POLICIES, "Can customers ask for a refund?", ["30 days", "14 days", "2022-01-10", "2024-06-01"]),
        (TABLES, "What is the price of shipping to Norway?", ["85 euros", "95 euros", "2023", "2024"]),
        (
            {"rates.md": "\n".join(TABLES.values())},
            "What is the price of shipping to Norway?",
            ["85 euros", "95 euros", "2023", "2024"],
        ),
    ],
)
def test_two_versions_are_both_shown_and_both_reach_the_prompt(book, docs, files, question, shown):
    book.add(write(docs, files))
    answer = book.ask(question)
    assert answer.text.startswith("The documents differ") and answer.short is None and len(answer.citations) == 2
    with openbook.open(book.location, llm=(model := Scripted("No."))) as chatting:
        chatting.ask(question)
    assert all(text in answer.text and text in model.prompts[0] for text in shown)


def test_versions_that_agree_or_that_the_question_chooses_between_are_no_conflict(book, docs):
    book.add(write(docs, TABLES))
    assert book.ask("What is the price of shipping to Sweden?").short == "45 euros"
    answer = book.ask("What was the price of shipping to Norway in 2024?")
    assert (answer.short, names(answer.citations)) == ("95 euros", ["rates-2024.md"])


def test_one_figure_in_two_spellings_is_no_conflict(book, docs):
    book.add(
        write(
            docs,
            {"a.md": "The hotel limit is 1,500 euros per trip.", "b.md": "The hotel limit is 1500 euros per trip."},
        )
    )
    assert book.ask("What is the hotel limit per trip?").short
