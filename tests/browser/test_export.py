"""JupyterLab's "Save and Export Notebook As, HTML", which sanitises unless it is told not to."""

import re

import pytest
from playwright.sync_api import expect

CELLS = [
    '''
    %reload_ext gpuwidget
    import numpy as np
    import gpuwidget as gw
    from gpuwidget.exercises.verdict import Verdict

    gw.records().clear()
    report = gw.compile("""
    __global__ void fold(const int *in, int *out) {
        __shared__ int partial[512];
        int t = threadIdx.x;
        partial[2 * t] = in[t];
        for (int stride = 1; stride < blockDim.x; stride *= 2) {
            __syncthreads();
            if (t % (2 * stride) == 0) partial[2 * t] += partial[2 * (t + stride)];
        }
        if (t == 0) printf("sum %d", out[0] = partial[0]);
    }""").fold.inspect[1, 256](np.ones(256, np.int32), np.zeros(2, np.int32))
    report''',
    "gw.ReportView(report, report, tab='divergence')",
    """
    x, graph = gw.arange(400).reshape([20, 20]), gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        x += 1
    display(x, gw.Record(np.ones(3), "ones"), gw.Device("cuda"), graph)
    display(Verdict("sum", "wrong", problems=("`out[0]` is 1.", "Try again."), notes=("Slow.",)))
    gw.Panel()""",
]


@pytest.fixture(scope="module")
def export(shared_notebook, browser, tmp_path_factory):
    lab = shared_notebook.page
    shared_notebook.clear()
    for cell in CELLS:
        shared_notebook.run(cell)
    # It would fetch MathJax and the like, so it runs no script.
    page = browser.new_page(viewport={"width": 1280, "height": 900}, java_script_enabled=False)
    page.route("**", lambda route: route.abort())

    def export(sanitise):
        lab.evaluate(
            "void jupyterapp.commands.execute('notebook:export-to-format', {format: 'html'})"
        )
        choice = lab.get_by_role("dialog").get_by_role("checkbox")
        expect(choice).to_be_checked()
        choice.set_checked(sanitise)
        with lab.expect_download() as download:
            lab.get_by_role("dialog").get_by_role("button", name="Ok").click()
        page.set_content(download.value.path().read_text("utf-8"))
        return page.locator(".jp-OutputArea-output").filter(has_text=re.compile(r"\S"))

    yield export
    page.close()
    # Each download leaves an empty tab, which no screenshot of a later failure could finish.
    for tab in lab.context.pages[1:]:
        tab.close()


def boxes(texts):
    """Where each is drawn: a box for each of its lines."""
    return texts.evaluate_all(
        """all => all.map(element => {
            const range = new Range();
            range.selectNodeContents(element);
            return [...range.getClientRects()].map(box => box.toJSON());
        })"""
    )


@pytest.mark.parametrize("sanitise", [True, False], ids=["sanitised", "unsanitised"])
def test_every_output_is_readable(export, sanitise):
    outputs = export(sanitise)
    texts = [text.replace("\N{NO-BREAK SPACE}", " ") for text in outputs.all_text_contents()]
    starts = ["fold", "A: fold", "Tensor", "ones", "cuda", "Graph", "sum is not"]
    starts += ["gpuwidget panel"]
    assert [text.strip()[: len(start)] for text, start in zip(texts, starts, strict=True)] == starts
    assert re.findall(r"</?[a-z]+[ >]|base64", "".join(texts)) == []

    report, pair, tensor = (outputs.nth(index) for index in range(3))
    expect(report.locator("tr", has_text="= in[t];")).to_contain_text("bank-conflict")
    assert "sum 256" in texts[0]
    for side in ("A", "B"):
        assert f"{side}: fold · 1 block of 256 threads" in texts[1]

    lines = pair.locator("table code").filter(has_text=re.compile(r"int t =|if \(t % "))
    assert [each[0]["width"] > 450 for each in boxes(lines)] == [False, True] * 2
    assert len({each[0]["left"] for each in boxes(lines)}) == 1

    # The fold parts the warp once for each of its eight strides.
    steps = report.locator("code").filter(has_text=re.compile(r"^[█·]{32}\s+\d+\s+8\s"))
    expect(steps.filter(has_text="diverges")).to_have_count(8)
    lanes = boxes(steps.filter(has_not_text="diverges"))
    assert len({round(each[0]["width"]) for each in lanes}) == 1

    sketch = tensor.get_by_text("run from 0 to 399")
    assert sketch.is_visible() == sanitise
    if not sanitise:
        assert tensor.get_by_role("img").bounding_box()["height"] == 256
