"""Opens a report in headless Chromium, searches for a key, and follows a table in the graph to its SQL by keyboard."""

import json
import os
import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys


def program(name):
    return shutil.which(name) or sys.exit(f"{name} is not on the PATH; Debian has it in chromium and chromium-driver")


def texts(within, selector):
    return [element.text for element in within.find_elements(By.CSS_SELECTOR, selector)]


options = webdriver.ChromeOptions()
options.binary_location = program("chromium")
quiet = [
    "disable-gpu",
    "disable-quic",
    "no-first-run",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
]
for flag in ["headless", "window-size=1200,900", *quiet, *(["no-sandbox"] if os.geteuid() == 0 else [])]:
    options.add_argument(f"--{flag}")
options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
page = Path(sys.argv[1]).resolve().as_uri()

with webdriver.Chrome(options=options, service=webdriver.ChromeService(program("chromedriver"))) as browser:
    browser.get(page)
    browser.find_element(By.ID, "key").send_keys("1")
    [life] = browser.find_elements(By.CSS_SELECTOR, ".life")
    assert life.find_element(By.TAG_NAME, "h3").text == "bronze.t, id = 1"
    assert texts(life, "th") == ["From", "Until", "<script>"]
    assert texts(life, ".value") == ["a", "</script><img src=x>"]
    assert texts(life, "mark") == ["</script><img src=x>"]
    browser.find_element(By.ID, "key").send_keys("7")
    assert texts(browser, ".life") == [] and "not in this page" in texts(browser, "#found")[0]

    browser.find_element(By.ID, "filter").send_keys("failed")
    failed = texts(browser, "#tables tbody tr:not([hidden]) a")
    assert sorted(failed) == ["bronze.broken", "bronze.last", "bronze.t"], failed
    browser.find_element(By.ID, "filter").send_keys(Keys.BACKSPACE * 6)
    assert len(browser.find_elements(By.CSS_SELECTOR, "#tables tbody tr:not([hidden])")) == 500

    browser.execute_script("arguments[0].focus()", browser.find_element(By.CSS_SELECTOR, "nav [href='#bronze.t']"))
    webdriver.ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    section = browser.find_element(By.CSS_SELECTOR, "section:target")
    assert section.get_attribute("id") == "bronze.last"
    assert browser.execute_script(
        "const box = arguments[0].getBoundingClientRect(); return box.top < innerHeight && box.bottom > 0", section
    )
    assert len(section.find_elements(By.CSS_SELECTOR, ".node")) == 2
    sql = section.find_element(By.TAG_NAME, "pre")
    assert "<script> (string)" in sql.text
    assert sql.find_elements(By.CSS_SELECTOR, ".k")
    parent = browser.find_element(By.ID, "bronze.t").get_attribute("textContent")
    assert 'stored."<script>"' in parent and "SnapshotGuardError" in parent
    assert len(browser.find_elements(By.CSS_SELECTOR, "script, img")) == 2  # The page's own script and its rows.

    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    for place in ["#bronze.t", "#top"]:
        browser.execute_script("location.hash = arguments[0]", place)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= phone["width"], place

    backgrounds = set()
    for scheme in ["light", "dark"]:
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )
        backgrounds.add(browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color"))
    assert len(backgrounds) == 2

    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert {request["request"]["url"] for request in requests if request["documentURL"] == page} - {"data:,"} == {page}
print("the report holds")
