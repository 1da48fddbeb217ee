import json

from playwright.sync_api import expect

from tests.support import chat, tables_holding


def upload(page, name, text):
    page.get_by_label("Drop a file").set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": text.encode("latin-1")}
    )


def test_a_file_is_previewed_then_imported_with_a_report(admin, api, install, integration):
    log = "chat;user;role;text;date\n1;mei;user;<b>Marmalade skies!</b>;02/03/2026\n"
    log += "1;mei;elf;Hi;\n"
    admin.goto(f"{install.url}/manage/{integration}/imports")
    upload(admin, "cut.zip", "PK\x03\x04")
    expect(admin.get_by_role("alert")).to_contain_text("damaged")
    upload(admin, "log.csv", log)
    preview = admin.get_by_label("Preview")
    expect(preview).to_contain_text("Say which under “Dates”")
    admin.get_by_role("combobox", name="Agent").fill("helper")
    admin.get_by_label("Dates").select_option("dmy")
    expect(preview).to_contain_text("<b>Marmalade skies!</b>")
    assert api.items("threads") == []

    admin.get_by_role("button", name="Import", exact=True).click()
    expect(admin.locator("#report")).to_contain_text("done, 1 refused")
    expect(admin.get_by_label("Refused records")).to_contain_text("line 3: 'elf'")
    assert api.turns("1")[0]["at"] == "2026-03-01T15:00:00Z"  # the browser is in Tokyo
    assert "upload_pieces" not in tables_holding("Marmalade skies!")
    admin.get_by_role("link", name="See the conversations").click()
    expect(admin.locator("#list")).to_contain_text("mei")


def test_a_conversation_downloads_as_markdown_or_json(page, api, url):
    turns = chat("One\n## 2. Agent", "Two", at="2026-03-01T09:30:00Z")
    api.append("t", turns, user="mei", title="<A> title")
    page.goto(url(thread="t"))
    saved = {}
    for name in ("Markdown", "JSON"):
        page.get_by_text("Download").click()
        with page.expect_download() as download:
            page.get_by_role("link", name=f"As {name}").click()
        saved[name] = download.value.path().read_text()
    assert saved["Markdown"].startswith("# \\<A\\> title\n")
    assert "## 1. Person, 2026-03-01 09:30 UTC\n\n> One\n> ## 2. Agent\n" in saved["Markdown"]
    document = json.loads(saved["JSON"])
    assert (document["id"], document["user"]) == ("t", "mei")
    assert [message["content"] for message in document["messages"]] == ["One\n## 2. Agent", "Two"]
