"""Times how long Chromium takes to open a model's HTML report, until both graphs are drawn.

Usage: ./dev exec python bench/report_page.py MODEL [FLAGS OF foldc inspect...]
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from selenium import webdriver

FOLDC = Path(__file__).resolve().parents[1] / "build/bin/foldc"
READY = "return performance.getEntriesByName('report-ready')[0].startTime / 1000"


def seconds_to_open(page: Path) -> float:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or sys.exit("chromium is not installed")
    driver = shutil.which("chromedriver") or sys.exit("chromedriver is not installed")
    options.add_argument("--headless")
    options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.get(page.as_uri())
        return float(browser.execute_script(READY))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        subprocess.run([FOLDC, "inspect", *sys.argv[1:], "-o", page], check=True)
        seconds = statistics.median(seconds_to_open(page) for _ in range(3))
        print(f"a page of {page.stat().st_size / 1e6:.1f} MB opens in {seconds:.2f} s")


if __name__ == "__main__":
    main()
