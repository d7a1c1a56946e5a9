import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from selenium import webdriver

EXECUTABLE = Path(os.environ.get("LOCKSTEP_BUILD", "build"), "bin/test_models").resolve()


class Lockstep:
    path = EXECUTABLE

    def __init__(self):
        self.started = []

    def __call__(self, *arguments, status=0):
        done = subprocess.run([self.path, *map(str, arguments)], capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout

    def result(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def watch(self, *arguments):
        """Starts a run, and returns it with the address of its page."""
        command = [self.path, "run", *map(str, arguments), "--json", "--watch", "0"]
        pipe = subprocess.PIPE
        self.started.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True))
        return self.started[-1], re.fullmatch(r"watch it at (\S+)\n", self.started[-1].stderr.readline())[1]


@pytest.fixture
def lockstep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = Lockstep()
    yield runner
    for process in runner.started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def chromium():
    options = webdriver.ChromeOptions()
    for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "window-size=1400,1300", "no-proxy-server"):
        options.add_argument(f"--{flag}")
    # No name resolves, so a page that needed the network would show errors.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService("/usr/bin/chromedriver")) as driver:
        yield driver
