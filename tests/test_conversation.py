import json

import pytest
from helpers import Scripted, names

import openbook

NORWAY = "What does shipping to Norway cost?"
BATTERY = "How long is the battery covered?"


def after(book, question):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": book.ask(question).text}]


@pytest.mark.parametrize(
    ("first", "follow_up", "whole"),
    [
        (NORWAY, "And to Germany?", "What does shipping to Germany cost?"),
        (
            "What does shipping to Germany cost?",
            "What does it cost to ship to Norway?",
            "What does it cost to ship to Norway?",
        ),
        (BATTERY, "What about the frame?", "How long is the frame covered?"),
        (BATTERY, "Who looks after keys and badges?", "Who looks after keys and badges?"),
    ],
)
def test_a_follow_up_is_answered_as_the_whole_question_would_be(handbook, first, follow_up, whole):
    answer = handbook.ask(follow_up, history=after(handbook, first))
    assert answer.trace.stages[0].note == whole and answer.short and answer.short == handbook.ask(whole).short


def test_a_pronoun_finds_its_subject(handbook):
    assert names(handbook.search("Can you tell me more about it?", 1, history=after(handbook, BATTERY))) == [
        "warranty.pdf"
    ]


@pytest.mark.parametrize(
    "question", ["Who won the World Cup in 1998?", "What about Mars?", "How do I bake bread with it?"]
)
@pytest.mark.parametrize("rewriting", [None, NORWAY, "{} " + NORWAY])
def test_an_off_topic_question_after_a_good_one_is_refused(handbook, question, rewriting):
    llm = rewriting and Scripted(rewriting.format(question), "Shipping to Norway costs 85 euros.")
    with openbook.open(handbook.location, llm=llm) as book:
        assert book.ask(question, history=after(handbook, NORWAY)).abstained


def test_a_chat_model_rewrites_the_follow_up_without_its_reasoning(handbook):
    model = Scripted("<think>Germany, then?</think>What does shipping to Germany cost?")
    with openbook.open(handbook.location, llm=model) as book:
        stages = book.ask("and germany?", history=after(handbook, NORWAY)).trace.stages
    assert stages[0].note == "What does shipping to Germany cost?" and stages[0].tokens_in


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ("multi", "1. refund window\n2. return a bicycle"),
        ("hypothetical", "Customers may return a bicycle for a refund."),
    ],
)
def test_rewritings_find_what_the_own_words_miss(handbook, method, said):
    assert not handbook.search("reimbursement", mode="keyword")
    with openbook.open(handbook.location, llm=Scripted(said), rewrite=method) as book:
        assert names(book.search("reimbursement", 1, mode="keyword", rerank=False)) == ["refunds.md"]


@pytest.mark.parametrize("history", [["hello"], [{"role": "human", "content": "x"}], [{"role": "user"}], "text"])
def test_a_malformed_history_is_refused(handbook, history):
    with pytest.raises(openbook.UsageError, match="turn"):
        handbook.search("refund", history=history)


def test_the_chat_command_remembers_and_forgets(run, handbook):
    typed = f"{NORWAY}\n\nAnd to Germany?\n/new\n{BATTERY}\n/quit\nunread\n"
    answers = [
        json.loads(line)
        for line in run("chat", "--json", "--index", handbook.location, input=typed).stdout.splitlines()
    ]
    assert [answer["trace"]["stages"][0]["name"] for answer in answers] == ["keyword", "rewrite", "keyword"]
    assert all(answer["short"] for answer in answers)


@pytest.mark.parametrize(
    ("first", "follow_up", "said"),
    [
        (NORWAY, "How long?", "9 days [1]"),
        (NORWAY, "What about the delivery time?", "9 days [1]"),
        ("What does ERR-4012 mean?", "How do I fix it?", "rear wheel"),
    ],
)
def test_a_follow_up_may_ask_for_another_side_of_the_subject(handbook, first, follow_up, said):
    assert said in handbook.ask(follow_up, history=after(handbook, first)).text
