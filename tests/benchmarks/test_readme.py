from benchmarks import page


def test_the_readme_has_the_figures_of_the_raw_results():
    assert page.README.read_text("utf-8") == page.render_readme()
