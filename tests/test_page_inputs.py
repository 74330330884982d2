"""What the page makes of real, odd and hostile input, and of the command line's options."""

import re
import shutil
from pathlib import Path

from harness import MAIN, RECORDING, WICK, needs_root, output_of, record
from selenium.webdriver import Keys
from viewer import MS, PARSE, ROW, Frame, Page, Recorder
from viewer import write_folded, write_known_profile, write_pprof_of_many_lines


def test_shares_agree_with_folded_text(browser, recording):
    page = Page(browser, RECORDING)
    assert f"{recording.info['samples']:,} samples" in page.text("#headline")
    page.press("/", "^(recurse|burn)$")
    assert page.text("#matched").endswith(f", {recording.count(';(recurse|burn)')} samples)")


def test_page_is_one_file_that_can_fetch_nothing(browser):
    page = Page(browser, write_known_profile())
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(", Path("flame.html").read_text())
    assert page.script("return performance.getEntriesByType('resource')") == []
    policy = page.find("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
    assert policy.startswith("default-src 'none';")


def test_source_text_comes_only_when_asked_for(browser):
    page = Page(browser, write_known_profile())
    page.click(0.45, 3)
    assert page.text("#function .name") == PARSE
    assert page.rows("#lines")[1:] == [
        ["66.67%", "66.67%", "reader.cpp:5", ""],
        ["33.33%", "", "reader.cpp:20", ""],
    ]
    assert "step(5)" not in Path("flame.html").read_text()

    page = Page(browser, "known.wick", "--with-source")
    page.click(0.45, 3)
    rows = page.rows("#lines")[1:]
    assert [int(row[2]) for row in rows] == [*range(2, 9), *range(17, 24)]
    assert rows[3] == ["66.67%", "66.67%", "5", "    step(5); // </script>"]
    assert "step(12)" not in Path("flame.html").read_text()


def test_options_choose_the_titles_the_view_and_the_samples(browser):
    titles = ["--title", "<b>Before", "--subtitle", "a & b"]
    page = Page(browser, write_known_profile(), *titles, "--inverted", "--reverse")
    assert browser.title == page.text("h1") == "<b>Before" and page.text("#subtitle") == "a & b"
    assert "Inverted" in page.text("footer [aria-pressed=true]")
    assert page.name_at(0.1, 1) == "[sleeping]"

    page = Page(browser, "known.wick", "--chart", "--time", "0.7..0.9")
    assert page.text("#amount") == "200 ms, 101 samples"
    assert [page.name_at(share, 3) for share in (0.45, 0.55)] == ["nap", "walk"]


def test_folded_text_has_no_times(browser):
    folded = write_folded("main;b 1.5\nmain;a 6\nmain;b 2.5\n")
    page = Page(browser, folded, "--countname", "bytes")
    assert page.text("#amount") == "10 bytes"
    assert "Total 4 bytes 40.00% of all bytes" in page.tooltip(0.9, 2)
    assert "no timeline" in page.text("#untimed") and not page.find("#thread").is_displayed()
    page.push("Flame chart")
    assert "no times" in page.text("#notice")

    page = Page(browser, folded, "--flamechart")
    assert [page.name_at(share, 3) for share in (0.1, 0.2, 0.7, 0.8)] == ["b", "a", "a", "b"]
    assert "in the order of the input" in page.text("#untimed")


def test_pprof_has_its_own_unit(browser):
    page = Page(browser, write_pprof_of_many_lines(), "--flamechart")
    assert page.text("#amount") == "100 ms"
    assert page.name_at(0.95, 3) == "spread"


def test_short_names(browser):
    names = {
        "void (anonymous namespace)::run<std::pair<int, int> >(int (*)(char))": "run",
        "std::ostream& std::operator<< <char>(std::ostream&, char)": "std::operator<<",
        "Less<T>::operator()(T const&) const": "Less::operator()",
        "Ptr<T>::operator->() &&": "Ptr::operator->",
        "Key::operator<(Key const&)": "Key::operator<",
        "operator new(unsigned long)": "operator new",
        "name[abi:cxx11](int)::{lambda(int)#1}::operator()(int)": "name::{lambda#1}::operator()",
        "<vec::Vec<T> as core::ops::Drop>::drop": "<vec::Vec as core::ops::Drop>::drop",
        "main.(*Server).Serve": "main.(*Server).Serve",
        "int Fib.fib(int)": "Fib.fib",
        "JS:*fib /home/me/app/fib.js:1:13": "JS:*fib fib.js:1:13",
        "handle (server.py:12)": "handle (server.py:12)",
        "broken<(name": "broken<(name",
    }
    lines = [f"{name} {100 - rank}\n" for rank, name in enumerate(names)]
    page = Page(browser, write_folded("".join(lines)), fragment="#view=functions")
    assert [row[4] for row in page.rows("#table tbody")] == list(names.values())
    page.push("Short names")
    assert [row[4] for row in page.rows("#table tbody")] == list(names)


def test_markup_control_bytes_and_invalid_utf8_are_shown_as_text(browser):
    markup = "</script><img src=x onerror=alert(1)><!--<script>"
    folded = write_folded(markup.encode() + b';a\x1b[2J\x07;b\xff\xc3("\\;\xc3\xa9\xe2\x86\x92 1\n')
    page = Page(browser, folded, "--title", markup, "--countname", markup)
    assert page.stack_at(0.5) == [markup, r"a\x1b[2J\x07", 'b\\xff\\xc3("\\', "é→"]
    page.click(0.5, 1)
    assert page.text("#function .name") == markup == browser.title
    page.press("h", "4")
    assert page.script("return document.querySelectorAll('img').length") == 0


@needs_root
def test_hostile_names_of_a_real_program(browser, build):
    hostile = "</script><img src=x onerror=alert(1)><!--\x1b]0;\n"
    shutil.copy(build("tasks.c"), "a<b>&\x1b")
    recording = record("./a<b>&\x1b", "odd_name", hostile)
    name = r'</script>;\x1b\xff&"'
    assert recording.count("^" + re.escape(name.replace(";", ":")) + f";{MAIN};odd_name") > 50
    page = Page(browser, "profile.wick", fragment="#threads=true")
    assert page.name_at(0.3, 1) == name and "<img src=x" in page.text("h1")


def test_stack_that_is_4000_deep(browser):
    recorder = Recorder()
    trunk = recorder.stack(Frame(f"level{depth}") for depth in range(1, 4000))
    thread, event = recorder.thread(1, 1, "deep", "deep"), recorder.event("cpu")
    for time, name in enumerate(["left"] * 3 + ["right"]):
        recorder.sample(time * MS, MS, recorder.stack([Frame(name)], trunk), thread, event)
    recorder.write("deep.wick", "deep", 4 * MS)

    page = Page(browser, "deep.wick", "--inverted")
    page.press(Keys.DOWN * 41)
    assert page.text("#tooltip .name") == "level40"
    page.press("/", "level2000", Keys.ENTER, Keys.DOWN)
    assert re.fullmatch(r"level19\d\d", page.text("#tooltip .name"))
    for view in "graph", "chart":
        page.open(Path("flame.html").resolve().as_uri() + f"#view={view}")
        page.scroll_to_end()
        rows = range(page.find("#stage").size["height"] // ROW - 1, 0, -1)
        row = next(row for row in rows if page.name_at(0.9, row))
        assert [page.name_at(0.9, each) for each in (row - 1, row)] == ["level3999", "right"]
        page.click(0.9, row)
        page.open(browser.current_url)
        if view == "graph":
            assert page.name_at(0.1, row) == "right"
    assert page.text("#amount") == "Selected: 1.00 ms, 1 sample"


def test_chart_breaks_a_box_for_a_sample_that_is_narrower_than_a_pixel(browser):
    recorder = Recorder()
    usual, rare = (recorder.stack([Frame("main"), Frame(name)]) for name in ("usual", "rare"))
    thread, event = recorder.thread(1, 1, "one", "one"), recorder.event("cpu")
    period = MS // 8
    for tick in [*range(80_000), *range(120_000, 160_000)]:
        recorder.sample(tick * period, period, rare if tick == 32_001 else usual, thread, event)
    recorder.write("long.wick", "long", 20_000 * MS)

    page = Page(browser, "long.wick", "--chart")
    assert page.tooltip(0.1, 2)[-1] == "From 0.0 s to 10.0 s, 10.0 s long"
    assert page.tooltip(0.1, 3)[-1] == "From 0.00 s to 4.00 s, 4.00 s long"
    assert page.tooltip(0.3, 3)[-1] == "From 4.00 s to 10.00 s, 6.00 s long"
    assert page.name_at(0.6, 2) is None


def test_heading_opens_a_deep_track(browser):
    recorder = Recorder()
    for tid, depth in (1, 200), (2, 1):
        stack = recorder.stack(Frame(f"level{level}") for level in range(depth))
        recorder.sample(0, MS, stack, recorder.thread(1, tid, "t", "t"), recorder.event("cpu"))
    recorder.write("tracks.wick", "tracks", MS)

    page = Page(browser, "tracks.wick", "--chart")
    assert page.find("#stage > div").size["height"] < 200 * ROW
    page.click(0.5, 1)
    assert page.find("#stage > div").size["height"] > 200 * ROW


def test_profile_without_samples(browser):
    Recorder().write("empty.wick", "true", MS)
    assert output_of(WICK, "report", "empty.wick").startswith("0 samples")
    page = Page(browser, "empty.wick")
    for key in "1234":
        page.press(key, "w", Keys.UP, "f")
        assert page.text("#notice").startswith("This profile has no samples")
