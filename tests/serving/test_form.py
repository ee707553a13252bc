import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.chromium import page_at
from tests.serving.models import trained
from tests.serving.service import PENGUIN, serving

pytestmark = pytest.mark.browser


def test_the_form_answers_and_points_at_a_bad_value(penguins_run):
    with serving(penguins_run) as service, page_at(service.url) as page:
        for name, value in PENGUIN.items():
            page.get_by_label(name).fill(str(value or ""))
        page.get_by_role("button", name="Predict").click()
        expect(page.locator("output")).to_have_text("Gentoo")
        share = service.predict(PENGUIN).json()["probabilities"]["Gentoo"]
        expect(page.get_by_role("row").first).to_have_text(f"Gentoo{share:.1%}")

        page.get_by_label("body_mass_g").fill("heavy")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("'heavy' is not a number")
        expect(page.get_by_label("body_mass_g")).to_have_attribute("aria-invalid", "true")
        expect(page.locator("output")).to_have_count(0)


def test_the_form_takes_a_token_and_shows_markup_as_text(tmp_path):
    column, target, labels = "<i>a</i>", "<i>b</i>", ['"><i>c</i>', "</script><i>d</i>"]
    days = pd.date_range("2024-01-01", periods=20)
    frame = pd.DataFrame({column: labels * 10, "__proto__": days, target: labels * 10})
    model = trained(frame, [target], tmp_path)
    with serving(model, token="open-sesame") as service, page_at(service.url) as page:
        page.get_by_label("Token").fill("guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("missing or wrong")

        page.get_by_label("Token").fill("open-sesame")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Predict").click()
        expect(page.get_by_role("rowheader")).to_have_count(2)
        assert sorted(page.get_by_role("rowheader").all_inner_texts()) == labels
        assert page.get_by_label(column).input_value() in labels
        expect(page.locator("h1")).to_have_text(f"Predict {target}")
        expect(page.locator("i")).to_have_count(0)
