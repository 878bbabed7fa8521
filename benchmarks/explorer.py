"""How soon the page shows a change of evidence: python benchmarks/explorer.py [NETWORK ...]

It needs playwright and chromium. Each change is a real press on a bar, timed to the next frame.
"""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import inputs
from playwright.sync_api import sync_playwright

import bnlab

CHANGES = 20

PRESS = """async ([node, state]) => {
  const bar = document.querySelectorAll(`[data-node="${node}"] .state`)[state];
  const start = performance.now();
  bar.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return performance.now() - start;
}"""
ANSWERS = """async () => {
  const { view } = await import("bnlab/page.js");
  return [...view.posteriors[0]].map(([name, { shares }]) => [name, shares]);
}"""


def cpu_ms(session) -> float:
    """The processor time of the page's own thread, which a busy machine does not inflate."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(1000 * metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def measure(page, name: str, folder: Path) -> str:
    network, path = bnlab.Network.load(inputs.find(name, ".bif")), folder / f"{name}.html"
    bnlab.explore(network, path=path)
    page.goto(path.as_uri())
    if page.locator("button[aria-pressed=true]").count():  # Time the whole graph, however large.
        page.get_by_role("button", name="Neighbourhood").click()
    page.get_by_role("button", name="Fit").click()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    row = network.sample(1, random_state=0).iloc[0]
    few_states = [node for node in network.nodes if len(network.states(node)) <= 8]
    evidence = {node: row[node] for node in few_states[-CHANGES:]}
    shown, working = [], []
    for node, state in evidence.items():
        page.wait_for_timeout(400)
        before = cpu_ms(session)
        shown.append(page.evaluate(PRESS, [node, network.states(node).index(state)]))
        working.append(cpu_ms(session) - before)
    right = network.marginals(evidence)
    error = max((right[node] - shares).abs().max() for node, shares in page.evaluate(ANSWERS))
    assert error < 1e-9, f"The page is {error} from the engine."
    return (
        f"| {name} | {len(network.nodes):,} | {statistics.median(shown):.0f} | {max(shown):.0f} "
        f"| {statistics.median(working):.0f} "
        f"| {error:.0e} | {path.stat().st_size / 1e6:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], parents=[inputs.OPTION])
    parser.add_argument("networks", nargs="*", default=["alarm", "hepar2", "andes", "pigs"])
    names = parser.parse_args().networks
    print("| Network | Nodes | Median, ms | Slowest, ms | CPU, ms | Largest error | Page, MB |")
    print("|---|---|---|---|---|---|---|")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 820})
        for name in names:
            print(measure(page, name, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
