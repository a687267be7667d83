"""The commands that the pages print, and the numbers that they link."""

import csv
import io
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

# For each table of runs: its stage, and its first and last row with the command that each button copies.
RUNS = """[...document.querySelectorAll("table.runs")].flatMap(table => {
  const names = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
  const rows = table.tBodies[0].rows;
  const printed = table.parentElement.previousElementSibling;
  return [[rows[0], printed.querySelector("code").textContent], [rows[rows.length - 1], null]].map(([row, command]) => ({
    stage: printed.previousElementSibling.previousElementSibling.textContent,
    axes: [...table.querySelectorAll("[data-axis]")].map(cell => cell.dataset.axis),
    cells: Object.fromEntries(names.map((name, column) => [name, row.cells[column].textContent])),
    command: command ?? commandOfRun(row),
  }));
})"""
COMMANDS = "[...document.querySelectorAll('pre.command code')].map(code => code.textContent)"
STAGES = "[...document.querySelectorAll('svg text')].map(text => text.textContent.split(' ×')[0])"


def in_parallel(check, items):
    assert items
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, items))


def on_each_page(report, tab, script):
    for page in report.pages():
        tab.goto(page.as_uri())
        yield tab.evaluate(script)


def is_spelt(value, text):
    return value == text if isinstance(value, str) else float(value) == float(text)


def test_every_command_parses(report, open_tab):
    def check(command):
        # The arguments are parsed before the pipeline is read.
        assert "cannot read `absent.yaml`" in report.shell(f"{command} --file absent.yaml").stderr, command

    in_parallel(check, {command for found in on_each_page(report, open_tab(), COMMANDS) for command in found})


def test_a_pages_commands_select_the_stages_that_it_draws(report, open_tab):
    def check(found):
        commands, drawn = found
        selections = [command.removeprefix("respline lineage ") for command in commands if " lineage " in command]
        assert all(f"respline run {selection}" in commands for selection in selections)
        lineages = [json.loads(report.ok(f"respline lineage {selection} --json")) for selection in selections]
        assert {task["stage"] for lineage in lineages for task in lineage["tasks"]} == set(drawn), selections

    pages = on_each_page(report, open_tab(), f"[{COMMANDS}, {STAGES}]")
    in_parallel(check, [found for found in pages if any(" lineage " in command for command in found[0])])


def test_a_runs_command_selects_that_run_alone(report, own, open_tab):
    def check(run):
        command = run["command"].replace("export --run", "lineage --json").replace(" exported", "")
        [task] = [task for task in json.loads(report.ok(command))["tasks"] if task["stage"] == run["stage"]]
        assert all(is_spelt(task["axes"][axis], run["cells"][axis]) for axis in run["axes"]), run
        # The paper's pages have the keys of the code that last regenerated them.
        assert report is not own or task["key"].startswith(run["cells"]["key"].split()[0]), run

    runs = {run["command"]: run for found in on_each_page(report, open_tab(), RUNS) for run in found}
    in_parallel(check, runs.values())
    assert not (report.project / "injected").exists()


def test_a_copied_command_remakes_a_run_of_a_million_units_with_its_weights(paper, open_tab):
    tab = open_tab(permissions=["clipboard-read", "clipboard-write"])
    tab.goto((paper.folder / "audit/convergence.html").as_uri())
    run = tab.evaluate(RUNS)[-1]
    assert run["cells"]["width"] == "1000000"
    tab.locator("table.runs td button").last.press("Enter")
    command = tab.evaluate("navigator.clipboard.readText()")
    paper.ok(command)
    [weights] = paper.project.glob("exported/*/weights.safetensors")
    assert weights.stat().st_size > 8 * 3e6

    selection = re.sub(r"respline export --run| exported", "", command)
    [summary] = csv.DictReader(io.StringIO(paper.ok(f"respline show --csv {selection}")))
    assert summary["status"] == run["cells"]["status"]
    assert f"{float(summary['train_loss']):.2e}" == f"{float(run['cells']['train_loss']):.2e}"
    as_published = re.sub(r"--set \S+", "", selection)
    paper.ok(f"respline run {as_published}")
    [published] = csv.DictReader(io.StringIO(paper.ok(f"respline show --csv {as_published}")))
    assert published["train_loss"] == summary["train_loss"]


def test_the_commands_of_a_few_pages_run(paper, own, open_tab):
    tab = open_tab()
    # As in a clone, so that numbers which have moved can be compared with the locked ones.
    shutil.copytree(paper.folder / "figures/rf-snr", paper.project / "reports/figures/rf-snr")
    pages = [(paper, paper.folder / name) for name in ["method.html", "audit/design.html", "audit/rf-snr.html"]]
    for report, page in pages + [(own, page) for page in own.pages()]:
        tab.goto(page.as_uri())
        for command in tab.evaluate(COMMANDS):
            # Figures that come through faer may differ between CPUs by more than the default.
            report.ok(command + (" --tolerance 1e-4" if " verify " in command else ""))


def test_every_linked_number_is_in_the_row_that_it_links_to(paper, open_tab):
    tab = open_tab(java_script_enabled=False)
    cited = {}
    for page in paper.main_pages():
        tab.goto(page.as_uri())
        for link, text in tab.evaluate("[...document.querySelectorAll('a.value')].map(a => [a.href, a.textContent])"):
            address, row = link.split("#")
            cited.setdefault(address, []).append((row, text))
    assert sum(map(len, cited.values())) > 500
    plain = str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ",")
    for address, numbers in cited.items():
        tab.goto(address)
        for row, text in numbers:
            if text == "–":
                continue
            number = float(text.replace("×10", "e").translate(plain))
            cells = tab.evaluate(
                "id => [...document.getElementById(id).cells].slice(1).map(it => it.textContent.trim())", row
            )
            values = [float(cell) for cell in cells if re.fullmatch(r"-?[\d.]+(e-?\d+)?", cell)]
            # The text has two digits or more, but for the thesis's own values of one.
            assert any(abs(value - number) <= 0.05 * abs(number) for value in values), (address, row, text)


def test_no_sentence_has_outlived_its_claim(paper):
    for page in paper.main_pages():
        assert 'class="outdated"' not in page.read_text(), page
