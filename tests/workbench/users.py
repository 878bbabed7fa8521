"""Three ways to use the workbench: its actions, its server, and its page."""

import http.client
import io
import json
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import numpy as np
import pandas as pd

from bnlab.formats.networks.files import load_any
from bnlab.workbench import actions
from bnlab.workbench.downloads import download
from bnlab.workbench.messages import noting

ASIA = Path(__file__).parents[2] / "structures" / "asia.bif"


def patients(n_rows=150, seed=0):
    """An ID, a number in which -999 means missing, states, and a class that is not last."""
    random = np.random.default_rng(seed)
    ill = random.random(n_rows) < 0.4
    cough = np.where(random.random(n_rows) < 0.2 + 0.6 * ill, "yes", "no")
    age = (random.normal(40, 8, n_rows) + 15 * ill).round()
    return pd.DataFrame(
        {
            "id": [f"{seed}{row:04d}" for row in range(n_rows)],
            "age": np.where(np.arange(n_rows) % 9, age, -999).astype(int),
            "cough": cough,
            "wheeze": np.where(random.random(n_rows) < 0.85, cough, "no"),
            "ill": np.where(ill, "yes", "no"),
            "ward": random.choice(["east", "north", "west"], n_rows),
        }
    )


class InPython:
    def __init__(self, work, folder):
        self.work, self.folder, self.notices = work, folder, []

    def __getitem__(self, key):
        return self.work.items[key]

    def do(self, action, **values):
        """The id of what it acted on."""
        with noting() as self.notices:
            self.work = getattr(actions, action)(self.work, lambda *_: None, **values)
        return self.work.focus

    def open(self, name, content, **values):
        content = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        content = content.encode() if isinstance(content, str) else content
        (self.folder / name).write_bytes(content)
        file = self.work.store.copy(name, io.BytesIO(content))
        return self.do("open_file", name=name, file=file, **values)

    def open_patients(self):
        table = self.open("patients.csv", patients())
        self.do("read_again", item=table, options={"missing_values": ["-999"]})
        return self.do("choose_class", item=table, column="ill")

    def edit(self, change, **values):
        """Of the network that was last acted on."""
        return self.do("edit", item=self.work.focus, change=change, **values)

    @property
    def network(self):
        return self.work.store.load_model(self[self.work.focus].file)

    def saved(self, *keys, suffix="json", rows=False):
        path = self.folder / f"saved.{suffix}"
        with noting() as self.notices:
            path.write_bytes(download(self.work, {}, keys, suffix, rows=rows))
        return load_any(path) if suffix in ("json", "xdsl") else path


class Client:
    def __init__(self, address):
        self.address, self.host = address, urlsplit(address).netloc
        self.token = dict(parse_qsl(urlsplit(address).query))["token"]

    def ask(self, path, body=None, headers=None, **query):
        connection = http.client.HTTPConnection(self.host, timeout=120)
        where = f"{path}?{urlencode({'token': self.token} | query, doseq=True)}"
        connection.request("GET" if body is None else "POST", where, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()

    @property
    def work(self):
        return json.loads(self.ask("/work")[1])

    def current(self, path, body=None, **query):
        """A request from a tab that is up to date."""
        return self.ask(path, body, revision=self.work["revision"], **query)

    def get(self, path, **query):
        status, content = self.current(path, **query)
        assert status == 200, content
        return json.loads(content)

    def ended(self, started):
        """The error, if there is one."""
        if started[0] != 200:
            return started[1].decode()
        while (status := json.loads(self.ask("/status")[1]))["job"]:
            time.sleep(0.02)
        return status["error"]

    def do(self, action, **values):
        return self.ended(self.current(f"/do/{action}", json.dumps(values)))

    def upload(self, name, content):
        return self.ended(self.current("/upload", content, name=name))


class AtBrowser:
    def __init__(self, page, address, folder):
        self.page, self.folder = page, folder
        page.goto(address)
        self.settle()

    def settle(self):
        self.page.locator("body[aria-busy=false]").wait_for()

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=role == "button").first.click()
        self.settle()

    def choose(self, menu, entry):
        self.page.get_by_role("button", name=menu, exact=True).click()
        self.press(entry, "menuitem")

    def select(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(option)
        self.settle()

    def fill(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)
        self.keys("Enter")

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.settle()

    def type(self, *cells):
        """Texts, each followed by a key."""
        for text, key in zip(cells[::2], cells[1::2], strict=True):
            self.page.keyboard.type(text)
            self.page.keyboard.press(key)
        self.settle()

    def open(self, name, content, field="Open…"):
        content = (
            content.to_csv(index=False).encode() if isinstance(content, pd.DataFrame) else content
        )
        file = {"name": name, "mimeType": "text/plain", "buffer": content}
        self.page.locator(f"input[aria-label='{field}']").set_input_files(file)
        self.settle()

    def go(self, name):
        self.page.locator("nav button", has=self.page.get_by_text(name, exact=True)).click()
        self.settle()

    def download(self, *names):
        """By a button, or by a menu and its entry."""
        with self.page.expect_download() as download:
            (self.choose if len(names) > 1 else self.press)(*names)
        download.value.save_as(path := self.folder / download.value.suggested_filename)
        return path

    def card(self, node):
        return self.page.locator(f'[data-node="{node}"]')

    def head_of(self, node):
        box = self.card(node).locator(".frame").bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + 5

    def click_node(self, node, count=1):
        self.page.mouse.click(*self.head_of(node), click_count=count)
        self.settle()

    def add_node(self, name, x, y):
        self.page.mouse.dblclick(x, y)
        self.settle()
        self.type(name, "Enter")

    def drag(self, start, end):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=3)
        mouse.up()
        self.settle()

    def join(self, parent, child):
        self.drag(self.head_of(parent), self.head_of(child))

    def paste(self, text):
        self.page.evaluate(
            """(text) => {
                const clipboardData = new DataTransfer();
                clipboardData.setData("text/plain", text);
                const event = new ClipboardEvent("paste", { clipboardData, cancelable: true });
                document.activeElement.dispatchEvent(event);
            }""",
            text,
        )
        self.settle()

    def boxes(self):
        """Where each card is in the window."""
        return dict(
            self.page.locator(".card").evaluate_all(
                """(cards) => cards.map((card) => {
                    const { x, y, width } = card.querySelector(".frame").getBoundingClientRect();
                    return [card.dataset.node, [x, y, width].map(Math.round)];
                })"""
            )
        )

    def shares(self, node):
        return self.card(node).first.locator(".share").all_text_contents()

    @property
    def said(self):
        return " ".join(self.page.locator(".messages p").all_text_contents())
