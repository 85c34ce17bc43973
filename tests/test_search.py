import math
import random
from collections import Counter
from contextlib import closing

import numpy as np
import pytest
from helpers import WORDS, find, names, prose, write
from hypothesis import example, given
from hypothesis import strategies as st

import openbook
from openbook.language.query import term_groups
from openbook.models.local import LocalReranker
from openbook.records import Passage
from openbook.retrieval import Tuning
from openbook.retrieval.skimming import Skimmer
from openbook.settings import DEFAULT_RERANKER, MULTILINGUAL_EMBEDDER
from openbook.store import Scope, StoredDocument
from openbook.store.bm25 import highest
from openbook.store.embedded import nearest, snapshot
from openbook.store.filters import parse_where
from openbook.store.opening import open_store
from openbook.store.protocol import EmbedderRecord
from openbook.store.rows import vector_key

ON_BOTH_STORES = True

TYPED = {
    "ERR-4012": (
        "The job failed with ERR-4012 today.",
        "ERR 7 came 4012 times, and ERR-4013 once. The error code failed.",
    ),
    "3.11.7": ("Upgrade to 3.11.7.", "Versions 3.7.11 and 3.11.70 and 11.3.7."),
    "a/b.c": ("It is in src/a/b.c now.", "Plans a, b, c."),
    "@scope/pkg": ("Install @scope/pkg first.", "The scope of the pkg is its scope."),
    "C++": ("Written in C++, mostly.", "Written in C. C is C."),
    "retry count": ("Set max_retry_count.", "Something else."),
    "user profile": ("Call getUserProfile().", "Something else."),
    '"green tea cup"': (
        "She owns a green tea\ncup and many other fine things besides.",
        "A cup of green tea: tea, green cup.",
    ),
    "creme brulee": ("Une crème brûlée.", "Something else."),
    "Zürich": ("We met in Zurich.", "Something else."),
    "running": ("She runs.", "Something else."),
    "1000000": ("It cost 1,000,000 euros.", "Something else."),
    "退款": ("客户可以在三十天内申请退款。", "客户可以购买自行车。"),
    "返金": ("お客様は三十日以内に返金を請求できます。", "自転車を販売しています。"),
    "환불": ("고객은 삼십일 이내에 환불을 요청할 수 있습니다.", "자전거를 판매합니다."),
    "คืนเงิน": ("ลูกค้าสามารถขอคืนเงินได้ภายในสามสิบวัน", "เราขายจักรยาน"),
    "كتاب": ("قرأت الكِتَاب الجديد في المكتبة أمس", "نحن نبيع الدراجات"),
    "किताब": ("मैंने कल पुस्तकालय में नई किताबें पढ़ीं।", "कातिब ने कुतुब देखा।"),
    "книга": ("Мы долго говорили о новых книгах и о погоде.", "Мы продаём велосипеды."),
    "Haus": (
        "Die Kinder spielen heute vor den alten Häusern, weil die Sonne scheint und es nicht regnet.",
        "Etwas anderes.",
    ),
}


@pytest.fixture(scope="module")
def mixed(models, tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    for number, (right, wrong) in enumerate(TYPED.values()):
        write(root / "docs", {f"right{number}.txt": right, f"wrong{number}.txt": wrong})
    with openbook.open(root / "index") as book:
        book.add(root / "docs")
        yield book


@pytest.mark.parametrize("query", TYPED)
def test_keyword_search_finds_what_was_typed(mixed, query):
    assert find(mixed, query)[0].text == TYPED[query][0]


def test_an_exact_identifier_comes_first_whatever_the_reranker_thinks(mixed):
    class Contrary:
        def score(self, query, texts):
            return [-11 if "ERR-4012" in text else 11 for text in texts]

    with openbook.open(mixed.location, reranker=Contrary()) as book:
        assert "ERR-4012" in book.search("why has the error code err-4012 failed?")[0].text


@given(st.text(st.characters(), min_size=1).filter(str.strip))
@example('"unclosed AND (OR -x* \\ \x00 \x01 field:[a TO b] \ud800')
@example("word " * 3000)
def test_any_typed_text_is_a_valid_query(mixed, query):
    scores = [hit.score for hit in mixed.search(query, rerank=len(query) > 30)]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("arguments", [(" \n",), ("x" * 30_000,), ("x", 0), ("x", 10**6)])
def test_an_impossible_query_is_refused(mixed, arguments):
    with pytest.raises(openbook.UsageError):
        mixed.search(*arguments)


def test_meaning_finds_what_shares_no_word(handbook):
    assert not find(handbook, "money-back guarantee", where="name=office.txt")
    assert names(handbook.search("sending my bike back", 1, mode="vector", rerank=False)) == ["refunds.md"]


def test_a_passage_without_a_vector_keeps_its_rank(book, docs, tmp_path):
    book.add(write(docs, {f"{n}.md": f"Lantern number {n} hangs by the {WORDS[n]}." for n in range(20)}))
    book.add(write(tmp_path / "new", {"wick.md": "Trim the wick of a lantern weekly."}), embed=False)
    assert names(book.search("trim the lantern wick", 1, rerank=False)) == ["wick.md"]


def test_the_right_report_is_found_among_near_copies(book, docs):
    for number, (company, year) in enumerate((c, y) for c in ("Acme", "Bolt", "Crux") for y in (2020, 2021, 2022)):
        body = f"{prose(1, 3)}\n\n## Results\n\nRevenue was {number + 11} million."
        write(
            docs,
            {
                f"by-title/r{number}.md": f"# {company} annual report {year}\n\n{body}",
                f"by-path/{company}/{year}.md": body,
            },
        )
    book.add(docs)
    for folder in ("by-title", "by-path"):
        assert "12 million" in book.search("Acme 2021 revenue", where={"path": folder})[0].text


@pytest.fixture
def linked(book, docs):
    write(
        docs,
        {
            f"other{n}.md": f"# Town {n}\n\nThe founder of a bakery was born in the town of {WORDS[n]}."
            for n in range(8)
        },
    )
    write(docs, {"firm.md": "# Tidewater Cycles\n\nThe founder of Tidewater Cycles is Marit Okonkwo."})
    write(docs, {"people/m.md": "# Marit Okonkwo (engineer)\n\nShe grew up in Lagos, her birthplace."})
    book.add(docs)
    return book


def test_a_second_hop_brings_in_what_the_best_passage_names(linked):
    question = "In which town was the founder of Tidewater Cycles born?"
    assert names(linked.search(question, 2)) == ["firm.md", "m.md"]
    with openbook.open(linked.location, tuning=Tuning(hop_share=0)) as without:
        assert "m.md" not in names(without.search(question, 2))


def test_a_second_hop_obeys_access_and_filters(linked, docs):
    linked.allow(docs / "people", "group:hr")
    for scope in ({"principals": []}, {"where": "path!=people"}):
        assert "m.md" not in names(linked.search("Where was the founder of Tidewater Cycles born?", 20, **scope))


def test_a_settled_query_is_reranked_less_deeply(book, docs):
    read = []

    class Counting(LocalReranker):
        def score(self, query, texts):
            read.append(len(texts))
            return super().score(query, texts)

    book.add(write(docs, {f"{n}.md": prose(n, 1, 1) for n in range(40)} | {"z.md": "Zebras migrate in July."}))
    with openbook.open(book.location, reranker=Counting(DEFAULT_RERANKER)) as counted:
        counted.search("when do zebras migrate")
        settled = sum(read)
        counted.search("harbour ledger copper signal meadow engine winter")
    assert settled == Tuning().least_reranked < sum(read) - settled


def test_a_passage_that_its_skim_makes_promising_is_read_whole_and_can_win(book, docs):
    read = []

    class Picky:
        def score(self, query, texts):
            read.extend(texts)
            return [30 * ("July" in text) + 10 * ("zebras migrate" in text) for text in texts]

    filler = {
        f"{n}.md": f"{prose(n, 1, 6)} Zebras, zebras and zebras never migrate. {prose(-n, 1, 2)}" for n in range(7)
    }
    wanted = f"{prose(8, 1, 6)} The zebras migrate north every year in July. {prose(9, 1, 4)}"
    book.add(write(docs, filler | {"z.md": wanted}), embed=False)
    assert names(book.search("zebras migrate", rerank=False))[-1] == "z.md"
    with openbook.open(book.location, reranker=Picky()) as picky:
        best = picky.search("zebras migrate")[0]
        assert picky.context("zebras migrate")[0].text == wanted
    assert best.text == wanted and best.score > 40
    skim, whole, for_an_answer = (text for text in read if "zebras migrate" in text)
    assert "July" not in skim and len(skim) < len(whole) / 2 and for_an_answer == whole


@given(st.lists(st.sampled_from([*WORDS, "Policies,", "(café)", "non-policy"]), min_size=1, max_size=150))
def test_a_skim_keeps_every_word_of_the_question_and_adds_none(words):
    skim = Skimmer("What is the cafe's policy?").skim(Passage(" ".join(words)))
    kept, remaining = (skim or " ".join(words)).split(), iter(words)
    assert all(word in remaining for word in kept)
    assert all(kept.count(word) == words.count(word) for word in ("Policies,", "(café)", "non-policy"))
    assert skim is None or {"Policies,", "(café)", "non-policy"} & set(words)


def test_a_title_that_a_long_question_quotes_does_not_crowd_out_the_answer(book, docs):
    reviews = {f"{n}.md": f"Salt Roads was reviewed in issue {n} of the magazine." for n in range(5)}
    book.add(write(docs, reviews | {"z.md": "The director Ines Marr was born in the town of Bergen."}))
    question = 'In which town was Ines Marr born, who is the director of "Salt Roads"?'
    assert names(book.search(question))[0] == "z.md"
    for demanding in ('director Ines Marr "Salt Roads"', question.replace("Salt Roads", "salt roads")):
        assert names(book.search(demanding))[-1] == "z.md"


def test_among_several_identifiers_in_a_long_question_only_a_code_comes_first(book, docs):
    pages = {"ec2.md": "EC2 is on the price list.", "z.md": "To copy files to a bucket, run the sync command."}
    book.add(write(docs, pages | {"code.md": "ERR-4012 is harmless."}))
    question = "How do I copy files from EC2 to a bucket on {} with one command?"
    assert names(book.search(question.format("S3")))[0] == "z.md"
    assert names(book.search(question.format("ERR-4012")))[0] == "code.md"


def test_english_models_leave_other_languages_to_the_keywords(book, docs):
    book.add(
        write(
            docs,
            {"a.md": "Клиент может вернуть велосипед в течение тридцати дней.", "b.md": "Магазин открыт по будням."},
        )
    )
    assert book.search("когда вернуть велосипед") == find(book, "когда вернуть велосипед")
    assert MULTILINGUAL_EMBEDDER in book.status().advice[0]


@pytest.fixture
def store(new_index):
    with closing(open_store(new_index(), create=True)) as opened:
        yield opened


def test_bm25_equals_the_textbook_formula(store):
    chance = random.Random(3)
    bags = [
        [*chance.choices(["red", "green", "blue", "pink", "grey"], k=chance.randint(1, 30)), f"{n}"] for n in range(60)
    ]
    with store.write() as writer:
        writer.replace(StoredDocument("-", None), [Passage(" ".join(bag)) for bag in bags])
    mean = sum(map(len, bags)) / len(bags)

    def textbook(bag):
        holders, counts = Counter(word for other in bags for word in set(other)), Counter(bag)
        rarity = {
            word: math.log(1 + (len(bags) - holders[word] + 0.5) / (holders[word] + 0.5)) for word in ("red", "blue")
        }
        return sum(
            rarity[word] * counts[word] / (counts[word] + 1.2 * (0.25 + 0.75 * len(bag) / mean)) for word in rarity
        )

    with store.view() as view:
        matches = view.match_words(term_groups("red blue", []), 10)
    assert [match.score for match in matches] == pytest.approx(sorted(map(textbook, bags), reverse=True)[:10], rel=1e-5)


def test_one_weak_match_among_100_000_is_found_under_a_filter(store):
    """The better matches are all in the half that the filter shuts out."""
    chance = np.random.default_rng(1)
    with store.write() as writer:
        writer.use_embedder(EmbedderRecord("test", "test"))
        for half, word in (("out", "needle needle"), ("in", "hay")):
            writer.replace(
                StoredDocument(half, None, metadata={"half": half}), (Passage(f"{word} {n}") for n in range(50_000))
            )
        weak = Passage(f"needle {prose(1, 3)}")
        writer.replace(StoredDocument("weak", None, metadata={"half": "in", "only": True}), [weak])
        texts = [weak.text, *(f"{word} {n}" for word in ("needle needle", "hay") for n in range(50_000))]
        vectors = chance.normal(size=(len(texts), 16))
        vectors[:, 0] = [0.5 if text == weak.text else 50 if "needle" in text else -1 for text in texts]
        writer.save_vectors("test", [vector_key(Passage(text)) for text in texts], vectors)
    for where, is_found in ((None, False), ("only=true", True), ("half=in", True)):
        with store.view(Scope(conditions=parse_where(where))) as view:
            for matches in (view.match_words(term_groups("needle", []), 10), view.match_vector(np.eye(16)[0], 10)):
                assert (view.passages([matches[0].id])[0].document.name == "weak") == is_found


@pytest.mark.parametrize(
    ("question", "subject"), [("How do I rotate keys?", "rotate keys"), ("退款期限是多少", "退款期限")]
)
def test_the_words_that_only_ask_are_not_searched_for(question, subject):
    assert term_groups(question, []) == term_groups(subject, [])


def test_a_section_headed_by_the_query_comes_first(book, docs):
    write(docs, {f"{n}.md": f"Copy a file to copy file {n}." for n in range(30)})
    book.add(
        write(docs, {"faq.md": f"# Questions\n\n## How do I copy a file?\n\nUse the tool. {prose(1)}"}), embed=False
    )
    assert names(book.search("how do I copy a file", 1)) == ["faq.md"]


def test_a_word_in_the_folders_name_still_tells_passages_apart(book, docs):
    pages = {f"{n}.md": "The encoding of a stream is its encoding." for n in range(10)}
    book.add(write(docs / "sources", pages | {"z.md": "The encoding of a source is plain."}), embed=False)
    assert names(find(book, "source encoding", k=1)) == ["z.md"]


@pytest.mark.embedded_only
def test_the_shortlist_of_a_large_index_finds_what_the_scan_does_even_in_a_narrow_cone(store, monkeypatch):
    chance, passages = np.random.default_rng(2), [Passage(f"{n}") for n in range(5000)]
    vectors = 30 + chance.normal(size=(5001, 16)) @ chance.normal(size=(16, 140))
    with store.write() as writer:
        writer.use_embedder(EmbedderRecord("test", "test"))
        for half in (0, 1):
            writer.replace(StoredDocument(f"{half}", None, metadata={"half": half}), passages[half::2])
        writer.save_vectors("test", list(map(vector_key, passages)), vectors[1:])

    def found(where):
        with store.view(Scope(conditions=parse_where(where))) as view:
            return view.match_vector(vectors[0], Tuning().candidates)[:10]

    exact = [found(None), found("half=1")]
    monkeypatch.setattr(nearest, "SCANNED", 0)
    assert [found(None), found("half=1")] == exact
    monkeypatch.setattr(nearest, "COMPARED", 0)
    assert [found(None), found("half=1")] == exact

    with store.view() as before:
        assert before.match_vector(vectors[0], 10)[0].id == exact[0][0].id
        with store.write() as writer:
            writer.replace(StoredDocument("new", None), new := [Passage("new")])
            writer.save_vectors("test", list(map(vector_key, new)), vectors[:1])
        assert [match.id for match in found(None)] == [5000, *(match.id for match in exact[0][:9])]
        assert before.match_vector(vectors[0], Tuning().candidates)[:10] == exact[0]


@given(st.lists(st.integers(0, 9), max_size=300), st.integers(1, 12))
@example([9, 1] * 150 + [0] * 3000, 200)
@example([9, 1, 1, 1, 1, 1, 1, 1] * 40 + [1] * 3800, 41)
def test_sampling_loses_none_of_the_highest_scores(scores, k):
    cut = max(sorted(scores)[-k] if k <= len(scores) else 0, 1)
    assert highest(np.array(scores), k).tolist() == [at for at, score in enumerate(scores) if score >= cut]


@pytest.mark.embedded_only
def test_the_postings_that_are_kept_follow_edits_and_scopes(book, monkeypatch):
    monkeypatch.setattr(snapshot, "_COMMON", 1)
    book.put("a", "Lanterns hang here.", allow="group:hr", embed=False)
    assert names(find(book, "lantern")) == names(find(book, "lantern")) == ["a"]
    assert not find(book, "lantern", principals=[])
    book.put("b", "Lanterns, lanterns.", embed=False)
    assert names(find(book, "lantern", principals=[])) == ["b"]
    assert names(find(book, "lantern")) == ["b", "a"]
