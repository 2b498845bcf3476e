# The pages are tested in a real browser.
TOOLS += browser
.PHONY: browser
browser:
	@command -v chromium >/dev/null || $(call apt,chromium fonts-liberation)
