import json
import random
from pathlib import Path

import openpyxl
import pytest
import pytrec_eval
from helpers import WORDS, Scripted, bytes_on_disk, prose, saved, write

import openbook
from openbook import evaluation
from openbook.evaluation import Case, load_cases
from openbook.evaluation.metrics import answer_scores, estimate, ranking_scores
from openbook.retrieval import Tuning

CSV = """question,answer,quote,document,unanswerable
How long is the refund window?,30 days,"a full refund, within 30 days",refunds.md,
What does shipping to Norway cost?,85 euros,,shipping,
Who is <b>the</b> CEO?,,,,yes
Where is the moon base?,Luna,the moon base is on Luna,,
"""
CASES = [
    Case("How long is the refund window?", ("30 days",), ("a full refund, within 30 days",), {"refunds.md": 1}),
    Case("What does shipping to Norway cost?", ("85 euros",), (), {"shipping": 1}),
    Case("Who is <b>the</b> CEO?", unanswerable=True),
    Case("Where is the moon base?", ("Luna",), ("the moon base is on Luna",)),
]
ROWS = [
    [
        case.question,
        *(", ".join(labels) for labels in (case.answers, case.quotes, case.documents)),
        case.unanswerable or None,
    ]
    for case in CASES
]
TREC_NAMES = {
    "recall@1": "recall_1",
    "recall@5": "recall_5",
    "recall@10": "recall_10",
    "mrr": "recip_rank",
    "ndcg@10": "ndcg_cut_10",
}


@pytest.mark.parametrize("seed", range(5))
def test_ranking_metrics_equal_trec_evals(seed):
    chance, documents = random.Random(seed), [f"d{n}" for n in range(40)]
    gains = {
        f"q{n}": {name: chance.randint(0, 3) for name in chance.sample(documents, chance.randint(1, 15))}
        for n in range(100)
    }
    ranked = {query: chance.sample(documents, chance.randint(1, 30)) for query in gains}
    judge = pytrec_eval.RelevanceEvaluator(gains, {"recall.1,5,10", "recip_rank", "ndcg_cut.10"})
    theirs = judge.evaluate(
        {query: {name: -float(at) for at, name in enumerate(found)} for query, found in ranked.items()}
    )
    for query in gains:
        assert ranking_scores(ranked[query], gains[query]) == pytest.approx(
            {ours: theirs[query][name] for ours, name in TREC_NAMES.items()}
        )


def test_answer_scores_and_intervals():
    assert answer_scores("The 30 Days!", "x", ["30 days"]) == {"right": 0, "exact_match": 1, "f1": 1}
    assert answer_scores("30 weeks", "130 days, or 30 days", ["30 days"]) == {"right": 1, "exact_match": 0, "f1": 0.5}
    assert [answer_scores(said, said, [wanted])["right"] for said, wanted in (("2.5 days", "5 days"), ("-5", "5"))] == [
        0,
        0,
    ]
    assert estimate([0, 1] * 200) == pytest.approx((0.5, 0.451, 0.549, 400), abs=0.005)


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Set")
    for row in [["Questions"], [], ["Question", "Expected answer", "Quote", "File name", "Unanswerable?"], *ROWS]:
        sheet.append(row)
    return saved(book)


FORMS = {
    "plain.csv": CSV,
    "german.csv": "\r\n".join(
        [
            "Our questions;;;;",
            "QUERY;Answers;Evidence;Source;No answer",
            *(";".join(str(c or "") for c in row) for row in ROWS),
            ";;;;",
        ]
    ).encode("utf-16"),
    "pasted.txt": f"```csv\n{CSV}```\n",
    "set.xlsx": workbook(),
    "set.jsonl": "\n\n".join(
        json.dumps(dict(zip(["q", "answer", "quote", "doc", "unanswerable"], row, strict=True))) for row in ROWS
    ),
    "set.json": json.dumps(
        [dict(zip(["question", "answer", "quote", "document", "is_impossible"], row, strict=True)) for row in ROWS],
        indent=2,
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_set_is_read_as_a_person_keeps_it(tmp_path, name):
    assert load_cases(write(tmp_path, FORMS) / name) == CASES


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("topic,answer\nx,y", "no column named question"),
        ("question,answer\nWhy?,because\n,orphan", "row 3"),
        ("question,answer\nWhy?,because\nHow, then?,so\nWho?,me", "row 3 has more cells"),
        ("question,unanswerable\nWhy?,perhaps", "yes or no"),
        ('{"question": "Why?"}\n{"question": }', "line 2"),
        ("question\n", "no questions"),
    ],
)
def test_a_bad_set_is_refused_with_the_place(tmp_path, text, said):
    with pytest.raises(openbook.UsageError, match=said):
        load_cases(write(tmp_path, {"set.csv": text}) / "set.csv")


def test_eval_reports_each_part_and_leaves_the_index_as_it_was(run, handbook, tmp_path):
    write(tmp_path, {"set.csv": CSV})
    words, logged = ["eval", "set.csv", "--index", handbook.location], handbook.log().entries()
    found = json.loads(run(*words, "--json", "--report", "report.html", "--export", "triples.jsonl").stdout)
    means = {
        name: round(score["mean"], 2) for part in ("retrieval", "generation") for name, score in found[part].items()
    }
    assert [
        means[name] for name in ("recall@5", "right", "exact_match", "right_refusals", "wrong_refusals", "faithfulness")
    ] == [0.67, 0.67, 0.67, 1, 0.33, 1]
    assert found["failures"] == {"absent": 1} and found["stages"]["generate"]["seconds"] > 0
    assert found["baselines"]["no_retrieval"]["right"]["score"]["mean"] == 0 and len(found["baselines"]) == 3
    page = Path("report.html").read_text()
    assert "moon base" in page and "<script" not in page and "//" not in page
    triple = json.loads(Path("triples.jsonl").read_text().split("\n")[0])
    assert "30 days" in triple["positive"] and "30 days" not in triple["negative"]
    assert handbook.log().entries() == logged
    gated = run(*words, "--retrieval-only", "--compare", "last", "--fail-under", "mrr=0.9")
    assert gated.exit_code == 1 and "mrr is 0.667" in gated.stderr and f"Against {found['name']}" in gated.stdout
    assert "Did you mean mrr" in run(*words, "--fail-under", "mmr=0.9").stderr


def test_a_changed_file_is_reported_as_stale_and_not_read_into_the_index(book, docs):
    book.add(write(docs, {"a.md": "The refund window is 30 days."}))
    write(docs, {"a.md": "The refund window is 14 days."})
    before = bytes_on_disk(book)
    assert evaluation.evaluate(book, [Case("Refund <i>window</i>?", ("14 days",))], baselines=False).failures() == {
        "stale": 1
    }
    assert b"14 days" not in bytes_on_disk(book) and len(bytes_on_disk(book)) == len(before)


def test_an_interrupted_run_goes_on_and_runs_can_be_compared(handbook, tmp_path):
    def interrupt(progress):
        if progress.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluation.evaluate(handbook, CASES, baselines=False, runs="runs", progress=interrupt)
    [file] = Path("runs").glob("*.jsonl")
    file.write_text(file.read_text() + '\n{"key": "half a li')
    totals = []
    old = evaluation.evaluate(
        handbook, CASES, baselines=False, runs="runs", progress=lambda progress: totals.append(progress.total)
    )
    assert set(totals) == {2} and len(evaluation.Run.load(file).results) == len(old.results) == 4
    new = evaluation.evaluate(handbook.trial(tuning=Tuning(caution=30)), CASES, baselines=False, runs="runs")
    comparison = evaluation.compare(old, new)
    assert new.name != old.name and comparison.worse == (CASES[0].question, CASES[1].question)
    assert comparison.differences["right"].mean == pytest.approx(-2 / 3)
    new.results[0].question = "<b>"
    assert "<b>" not in evaluation.report_page(new, comparison)


def test_a_failed_judgement_is_counted(handbook):
    model = Scripted("The refund window is 30 days.", "YES", "It costs 85 euros.", "Hmm.")
    scores = evaluation.evaluate(handbook.trial(llm=model), CASES[:2], baselines=False, judge=True).scores()
    assert (scores["judged_right"], scores["failed_judgements"].mean) == ((1, 1, 1, 1), 0.5)


def test_a_beir_folder_brings_its_own_documents(run, tmp_path):
    corpus = [{"_id": "1", "title": "Cats", "text": "Cats purr."}, {"_id": "a/1", "title": "", "text": "Dogs bark."}]
    queries = [
        {"_id": "q1", "text": "Who purrs?"},
        {"_id": "q2", "text": "Who barks?"},
        {"_id": "train", "text": "Who?"},
    ]
    files = {"corpus.jsonl": corpus, "queries.jsonl": queries}
    write(
        tmp_path / "set",
        {name: "\n".join(map(json.dumps, rows)) for name, rows in files.items()}
        | {"qrels/test.tsv": "query-id\tcorpus-id\tscore\nq1\t1\t1\nq2\t1\t2\n"},
    )
    found = json.loads(run("eval", "set", "--retrieval-only", "--json").stdout)
    assert (found["questions"], found["retrieval"]["mrr"]["mean"]) == (2, 0.75) and not Path(".openbook").exists()


def test_written_questions_stand_alone_and_quote_their_documents(run, handbook):
    assert run("questions", "-n", 7, "-o", "set.jsonl", "--index", handbook.location).exit_code == 0
    cases = load_cases("set.jsonl")
    assert (
        len(cases) >= 5
        and any(case.unanswerable for case in cases)
        and Path("set.jsonl").read_text().count('"model_written": true') == len(cases)
    )
    for case in (case for case in cases if not case.unanswerable):
        text = " ".join(" ".join(passage.text for passage in handbook.passages(*case.documents)).split())
        assert case.quotes[0] in text and case.answers[0] in case.quotes[0] and case.answers[0] not in case.question
    assert run("questions", "-o", "set.jsonl", "--index", handbook.location).exit_code == 2


@pytest.fixture
def parts(book, docs):
    """Texts that only their keywords tell apart, and a question about each."""
    codes = [f"{first}{second}" for first in WORDS[:8] for second in WORDS[8:13]]
    book.add(
        write(
            docs,
            {f"{n}.md": f"Shelf {n + 100} holds the {code} part. {prose(n, 1, 2)}" for n, code in enumerate(codes)},
        )
    )
    return [Case(f"Which shelf holds the {code} part?", quotes=(f"holds the {code} part",)) for code in codes]


def test_tune_recovers_from_bad_settings_and_the_index_keeps_the_result(book, parts):
    book.save_tuning(Tuning(meaning_weight=1, fused_weight=-50, least_reranked=1, most_reranked=1, caution=30))
    tuned = evaluation.tune(book, parts[:32], passage_sizes=False)
    assert [finding.holds for finding in tuned.findings] == [True, True]
    book.save_tuning(tuned.tuning)
    with openbook.open(book.location) as reopened:
        assert reopened.tuning == tuned.tuning and reopened.tuning.caution == 0
        assert evaluation.evaluate(reopened, parts[32:], answer=False, baselines=False).scores()["mrr"].mean == 1


def test_tune_changes_nothing_on_noise(book, parts, run, tmp_path):
    labels = random.Random(0).sample([case.quotes[0] for case in parts], len(parts))
    write(
        tmp_path,
        {
            "noise.csv": "question,quote\n"
            + "\n".join(f"{case.question},{label}" for case, label in zip(parts, labels, strict=True))
        },
    )
    assert "Nothing was changed" in run("tune", "noise.csv", "--limit", 20, "--index", book.location).stdout
    assert book.tuning == Tuning()


def test_a_saved_passage_size_cuts_the_documents_again(book, docs):
    book.add(write(docs, {"a.md": prose(1, 4)}))
    book.save_tuning(Tuning(passage_size=300))
    assert max(len(passage.text) for passage in book.passages("a.md")) <= 300 and not book.status().without_vector
    with openbook.open(book.location, tuning=Tuning(fused_weight=1)) as other:
        assert not other.sync().embedded


def test_histories_in_cells_and_squads_answers_are_read(tmp_path):
    write(
        tmp_path,
        {
            "a.csv": "question,history\nAnd Sweden?,What about Norway?",
            "b.jsonl": '{"question": "Who?", "answers": {"text": ["Ada"]}}',
        },
    )
    assert load_cases("a.csv")[0].history == ({"role": "user", "content": "What about Norway?"},)
    assert load_cases("b.jsonl")[0].answers == ("Ada",)


def test_a_misspelt_column_or_document_is_pointed_out(handbook, tmp_path, caplog):
    write(tmp_path, {"set.csv": "question,anwser,document\nHow long is the refund window?,30 days,refund.md\n"})
    evaluation.evaluate(handbook, load_cases(tmp_path / "set.csv"), answer=False, baselines=False)
    assert "Did you mean answer?" in caplog.text and "Did you mean refunds.md?" in caplog.text
    assert Case("Why?", answers="30 days") == Case("Why?", answers=("30 days",))
