"""The steps of [browser] as one script, so that Chromium and Splash take the same ones."""

import json
from dataclasses import asdict

from harvest.config.browser import BrowserSteps

MAX_REPEATS = 100  # of clicks on "more", and of scrolls
MAX_WAIT = 10
GO_ON = "again"

# It is run each time that the page has come to rest. It answers "again" after a step, and otherwise with what it
# left undone, if anything. In the JavaScript that Splash knows.
_STEP = """(function (steps, limits) {
  var now = Date.now(), root = document.documentElement;
  var done = window.harvestSteps = window.harvestSteps || {start: now, clicks: 0, more: 0, scrolls: 0};
  function shown(css) {
    return [].filter.call(document.querySelectorAll(css), function (each) {
      return each.getClientRects().length && !each.disabled && getComputedStyle(each).visibility !== 'hidden';
    })[0];
  }
  function click(element) {
    element.dispatchEvent(new MouseEvent('click', {bubbles: true, cancelable: true, view: window}));
    return 'again';
  }
  while (done.clicks < steps.click_css.length) {
    var target = shown(steps.click_css[done.clicks++]);
    if (target) return click(target);
  }
  if (steps.wait_css && !done.hasWaited && !document.querySelector(steps.wait_css)) {
    done.waitsSince = done.waitsSince || now;
    if (now - done.waitsSince < 1000 * limits.wait) return 'again';
    return 'wait_css matched nothing within ' + limits.wait + ' s';
  }
  done.hasWaited = true;
  var content = root.textContent + root.getElementsByTagName('*').length;
  var isLate = now - done.start > 1000 * limits.time;
  var more = steps.more_css && shown(steps.more_css);
  if (more && done.clicked !== content) {
    if (isLate || done.more >= limits.repeats) return 'more_css was still there after ' + done.more + ' clicks';
    done.more++;
    done.clicked = content;
    return click(more);
  }
  if (steps.scroll && done.scrolled !== content) {
    if (isLate || done.scrolls >= limits.repeats) return 'the page still grew after ' + done.scrolls + ' scrolls';
    done.scrolls++;
    done.scrolled = content;
    window.scrollTo(0, Math.max(root.scrollHeight, document.body.scrollHeight));
    return 'again';
  }
  return more ? 'more_css is still there, and a click on it adds nothing' : '';
})"""


def step_script(steps: BrowserSteps | None, seconds: int) -> str:
    """Empty if there is nothing to do. `seconds` bounds the clicks on "more" and the scrolls together."""
    if not steps or not (steps.click_css or steps.wait_css or steps.more_css or steps.scroll):
        return ""
    limits = {"repeats": MAX_REPEATS, "wait": MAX_WAIT, "time": seconds}
    return f"{_STEP}({json.dumps(asdict(steps))}, {json.dumps(limits)})"
