// usage: node console/tests/tour.mjs SIGN_IN_LINK [SCREENSHOT_DIR]
//
// Walks through the console of a running `warpwatch up`, as an operator would. The server must hold a critical
// toolkit.linker-env alert on the pod named below, and a GPU with "Simulated" in its name and a workload on it.
import assert from "node:assert/strict";
import { join } from "node:path";
import { launch, watchForFaults } from "./browser.mjs";

const rule = "toolkit.linker-env";
const pod = "<b>train</b>-0";

const [link, screenshotDir] = process.argv.slice(2);
if (!link?.includes("#key=")) {
  console.error("usage: node console/tests/tour.mjs SIGN_IN_LINK [SCREENSHOT_DIR]");
  process.exit(2);
}
const [home, key] = link.split("#key=");

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(20_000);
const faults = await watchForFaults(page, new URL(home).origin);

const keyField = page.getByLabel("API key");
const region = (name) => page.getByRole("region", { name, exact: true });
const openTab = (name) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
const alertRow = page.getByRole("row").filter({ hasText: rule }).filter({ hasText: pod }).first();

async function screenshot(name) {
  if (!screenshotDir) return;
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: join(screenshotDir, `${name}-${colorScheme}.png`), fullPage: true });
  }
}

async function expectRefusal() {
  await page.getByRole("alert").filter({ hasText: "warpwatch keys create NAME" }).waitFor();
  await keyField.waitFor();
}

async function expectAlertPage() {
  await region("Timeline").getByRole("listitem").filter({ hasText: rule }).first().waitFor();
  await region("Resource").getByText(pod, { exact: true }).first().waitFor();
  assert.equal(await page.locator("b").count(), 0, "the pod's name became markup");
}

const steps = {
  async "without a key, the sign-in form shows"() {
    const response = await page.goto(home);
    // With no policy, the watch for breaches of it would prove nothing.
    const policy = response.headers()["content-security-policy"] ?? "";
    assert.match(policy, /default-src '(self|none)'/, "the page has no strict content security policy");
    assert.doesNotMatch(policy, /unsafe-/);
    await keyField.waitFor();
    await screenshot("sign-in");
  },

  async "a wrong key is refused"() {
    await keyField.fill("not-the-key");
    await keyField.press("Enter");
    await expectRefusal();
  },

  async "a link with a wrong key leads back to the form"() {
    await page.reload();
    await page.goto(`${home}#key=not-the-key`);
    await expectRefusal();
    // Chromium logs each 401 as an error. Leaving the page ends its requests, so no later one is excused.
    await page.goto("about:blank");
    faults.push(...faults.splice(0).filter((fault) => !/status of 401\b.*\/api\/v1\//.test(fault)));
  },

  async "the link signs in, and the key leaves the address and the history"() {
    await page.goto(link);
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    const devtools = await page.context().newCDPSession(page);
    const { entries } = await devtools.send("Page.getNavigationHistory");
    assert.ok(!page.url().includes(key), "the key is still in the address");
    assert.ok(!entries.some(({ url }) => url.includes(key)), "the key is still in the tab's history");
  },

  async "the alert is listed, also among the critical ones"() {
    await alertRow.waitFor();
    await screenshot("alerts");
    const critical = page.getByRole("navigation", { name: "Severity" }).getByRole("link", { name: "Critical" });
    await Promise.all([page.waitForResponse(/min_severity=critical/), critical.click()]);
    await alertRow.getByText("critical", { exact: true }).waitFor();
    assert.equal(await page.locator("b").count(), 0, "the pod's name became markup");
  },

  async "the alert opens by keyboard, with its timeline and the pod's name as text"() {
    await alertRow.getByRole("link").press("Enter");
    await expectAlertPage();
  },

  async "the alert survives a reload"() {
    await page.reload();
    await expectAlertPage();
    await page.locator(".loading").first().waitFor({ state: "detached" });
    await screenshot("alert");
  },

  async "the console and the server agree on the workload's key"() {
    await page.getByRole("link", { name: "All alerts on this workload" }).click();
    await alertRow.waitFor();
  },

  async "the GPU page shows the GPU with a workload"() {
    await openTab("GPUs");
    const gpus = page.getByRole("article").filter({ has: page.getByRole("heading", { name: /Simulated/ }) });
    await gpus
      .getByRole("listitem")
      .filter({ hasText: / is (at \d+%|using an unknown share) of the / })
      .first()
      .waitFor();
    await screenshot("gpus");
  },

  async "the sensors page shows the process sensor working"() {
    await openTab("Sensors");
    await region("process sensor").getByText("working", { exact: true }).waitFor();
    await screenshot("sensors");
  },

  async "signing out lasts through a reload"() {
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.reload();
    await keyField.waitFor();
  },

  async "nothing went wrong on the way"() {
    assert.deepEqual(faults, []);
  },
};

for (const [name, step] of Object.entries(steps)) {
  try {
    await step();
    console.log(`ok: ${name}`);
  } catch (error) {
    process.exitCode = 1;
    const shown = await page.locator("body").innerText().catch(String);
    const report = [`FAILED: ${name}`, error.message, ...faults, `The page at ${page.url()} reads:`, shown];
    console.error(report.join("\n").replaceAll(key, "KEY"));
    break;
  }
}
await browser.close();
