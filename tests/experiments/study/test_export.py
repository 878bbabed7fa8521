import json

import pandas as pd

NAMES = ["<script>", "a_b & 50%", "[red]", "=1+1", "雨", "a|b\n$x$"]


def test_names_stay_text_in_every_table(run, tmp_path):
    models = ", ".join(f'{{model = "nb", name = {json.dumps(name)}}}' for name in NAMES)
    run(f'tables = ["weather", {{data = "iris", name = "@x"}}]\nmodels = [{models}]\nfolds = 2')
    folder = tmp_path / "study-results"
    written = pd.read_csv(folder / "results.csv")
    assert written["model"].unique().tolist() == [name.replace("=", "'=") for name in NAMES]
    assert written["table"].unique().tolist() == ["weather", "'@x"]
    markdown = r"| table | \<script\> | a\_b \& 50% | \[red\] | =1+1 | 雨 | a\|b \$x\$ |"
    assert markdown in (folder / "tables.md").read_text(encoding="utf-8")
    latex = (
        r"table & \textless{}script\textgreater{} & a\_b \& 50\% & {[}red{]} & =1+1 & 雨 & "
        r"a\textbar{}b \$x\$ \\"
    )
    assert latex in (folder / "tables.tex").read_text(encoding="utf-8")


def test_the_best_score_of_each_table_is_bold(run, tmp_path):
    result = run('tables = ["iris"]\nmodels = ["majority", "nb"]\nmetric = "brier"\nfolds = 5')
    best, error = (
        f"{each.loc['iris', 'nb']:.3f}" for each in (result.scores(), result.standard_errors())
    )
    markdown, latex = (
        (tmp_path / f"study-results/tables.{end}").read_text() for end in ("md", "tex")
    )
    assert f"| iris | 0.667 ± 0.008 L | **{best} ± {error}** |" in markdown
    assert rf"& \textbf{{{best}$\pm${error}}}" in latex
