// Keeps the Chinese phrasebook in step with the Rust sources. Run it with `node --test`.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { translator } from "../../../src/web/page/translate.js";

const ROOT = new URL("../../../../", import.meta.url);
const read = (path) => readFileSync(new URL(path, ROOT), "utf8");
const book = JSON.parse(read("lh-cli/src/web/page/engine-chinese.json"));
const translate = translator(book);

const HOLE = /\{(?:[_#]|=?\*|=?[a-z]+|)\}/g;
const SETS = /^([a-z* ]+)\|/;
const english = (key) => key.replace(SETS, "");

// What clap, the standard library and the system say.
const FOREIGN = [
  "invalid value '",
  "a value is required for '",
  " is not in {_}",
  "invalid digit found in string",
  "invalid float literal",
  "cannot parse integer from empty string",
  "number too large to fit in target type",
  "(os error ",
];

// Comments and characters are matched only so that a quote in one opens no string.
const TOKEN = /\/\/.*|'(?:\\.|[^\\'])'|\br(#*)"([\s\S]*?)"\1|"((?:\\[\s\S]|[^"\\])*)"/g;
const ESCAPES = { n: "\n", t: "\t" };

// The string literals of a Rust file, with `{}` for each placeholder, and the code before each.
function literalsOf(path) {
  const [code] = read(path).split("#[cfg(test)]\nmod ");
  return [...code.matchAll(TOKEN)].flatMap(({ 2: raw, 3: quoted, index }) => {
    const text = raw ?? quoted?.replace(/\\\n\s*|\\(.)/g, (_, it = "") => ESCAPES[it] ?? it);
    if (text === undefined) return [];
    const plain = text.replace(/\{\{|\}\}|\{[\w:.?]*\}/g, (it) => (it[0] === it[1] ? it[0] : "{}"));
    return [{ path, text: plain, before: code.slice(Math.max(0, index - 200), index) }];
  });
}

function literalsUnder(...folders) {
  const list = (folder) => readdirSync(new URL(folder, ROOT), { recursive: true });
  const paths = folders.flatMap((folder) => list(folder).map((name) => `${folder}/${name}`));
  return paths.filter((it) => it.endsWith(".rs") && !it.includes("/testing/")).flatMap(literalsOf);
}

// In `WORDINGS`, the library's words open a pair, and `lh`'s follow.
const advice = literalsOf("lh-cli/src/output/advice.rs");
function withFlags(text) {
  return advice.reduce((reworded, theirs, index) => {
    const ours = advice[index + 1];
    const isPair = /\(\s*$/.test(theirs.before) && /",\s*$/.test(ours?.before);
    return isPair ? reworded.replaceAll(theirs.text, ours.text) : reworded;
  }, text);
}

test("every phrase is still in the sources", () => {
  const crates = ["lh-core", "lh-backends", "lh-memory", "lh-verify", "lh-cli"];
  const literals = literalsUnder("src", ...crates.map((name) => `${name}/src`));
  const sources = literals.map(({ text }) => `${text}\0${withFlags(text)}`).join("\0");
  // The engine builds a text from several literals, so each clause is looked for by itself.
  const joint = /\n|[.,:;] |[`()[\]]/;
  const clausesOf = (key) => english(key).replace(HOLE, "\n").split(joint);
  const isKnown = (clause) => sources.includes(clause.replace(/^[ ,.-]+|^and |[ ,.:]+$/g, ""));
  const own = Object.keys(book).filter((key) => !FOREIGN.some((it) => key.includes(it)));
  const stale = own.filter((key) => !clausesOf(key).every(isKnown));
  assert.deepEqual(stale, []);
});

test("every event, error, ending and refusal has a phrase", () => {
  const call = /(Error::\w+|\bend|Refusal)\(\s*(\w+::\w+,\s*)?(format!\(\s*)?$/;
  const variable = /let (why|reason|cause|message) =\s*(format!\(\s*)?$/;
  const isShown = ({ path, before }) =>
    path.endsWith("/describe.rs") || call.test(before) || variable.test(before);
  const given = literalsUnder("lh-core/src", "src/runs", "lh-cli/src/web").filter(isShown);
  const templates = Object.keys(book).map((key) => english(key).replace(HOLE, "{}"));
  const hasPhrase = (text) => {
    const isFlag = text.startsWith("--") && !text.includes(" ");
    if (isFlag || !/[a-z]/.test(translate(text.replaceAll("{}", "1")))) return true;
    const escaped = text.replace(/[\\^$.*+?()[\]|{}]/g, "\\$&");
    // A phrase may spell out what fills a placeholder, and go on with what the engine adds.
    const pattern = new RegExp(`^${escaped.replaceAll("\\{\\}", ".*")}(\\{\\})?$`, "s");
    return templates.some((template) => pattern.test(template));
  };
  const missing = given
    .filter(({ text }) => !hasPhrase(withFlags(text)))
    .map(({ path, text }) => `${path}: ${JSON.stringify(withFlags(text))}`);
  assert.ok(given.length > 100, "the sources were not read");
  assert.ok(missing.length === 0, `Add these to engine-chinese.json:\n${missing.join("\n")}`);
});

test("every translation uses each hole once, and every hole names a set", () => {
  const sets = Object.keys(book).flatMap((key) => key.match(SETS)?.[1].split(" ") ?? []);
  for (const [key, chinese] of Object.entries(book)) {
    const holes = key.match(HOLE) ?? [];
    const wanted = holes.map((_, index) => `{${index + 1}}`);
    assert.deepEqual((chinese.match(/\{\d+\}/g) ?? []).sort(), wanted, key);
    assert.doesNotMatch(key.replace(HOLE, "\0"), /\0\0/, `holes touch in ${key}`);
    for (const name of holes.flatMap((hole) => hole.match(/[a-z]+/) ?? [])) {
      assert.ok(sets.includes(name), `${key} names no set`);
    }
  }
});

const EXAMPLES = {
  "nested errors": [
    "The run ended failed: the planner call failed 3 times: https://x.test/v1 answered 429: " +
      "the goal is verified. Add credit, or wait for the quota to reset. " +
      "Mend its agent or choose another",
    "运行结束（失败）：规划者调用失败 3 次：https://x.test/v1 返回 429：" +
      "the goal is verified。请充值，或等待额度重置。请修复其智能体，或另选一个",
  ],
  "a known cause in an unknown context": [
    "plugin x: cannot start `a: b`: Permission denied (os error 13). Make it executable\nOdd. Yes",
    "plugin x: 无法启动 `a: b`：权限不足（系统错误 13）。请赋予它可执行权限\nOdd. Yes",
  ],
  "advice after a bare status": [
    "https://x.test/v1 answered 401. Check the key in OPENAI_API_KEY",
    "https://x.test/v1 返回 401。请检查 OPENAI_API_KEY 中的密钥",
  ],
  "a bad budget": [
    "invalid value 'ten' for '--max-rounds <N>': invalid digit found in string",
    "'ten' 不是 '--max-rounds <N>' 的有效值：含有无效的数字字符",
  ],
  "checks and their output": [
    "Check `make`: fail\nStep: 1\nDenied: timed out\n[exit code 2]\nCheck `true`: pass",
    "检查 `make`：未通过\nStep: 1\nDenied: timed out\n[退出码 2]\n检查 `true`：通过",
  ],
  "the engine's verdict": [
    "Verdict on the step: fail. Check `make`: fail\n[exit code 2]\n- Blocking: `make` fails",
    "对步骤的结论：未通过。检查 `make`：未通过\n[退出码 2]\n- 阻断性缺陷：`make` 失败",
  ],
  "an auditor's verdict": [
    "Verdict on the goal: pass. The user approved.\n- R1, pass: pass\n- Minor: a (added)",
    "对目标的结论：通过。The user approved.\n- R1，通过：pass\n- 轻微缺陷：a (added)",
  ],
  steps: [
    "Step: Wait for tests to pass\n- Accepted when: no files\n- Checked by: `true`\nStep: Go on",
    "步骤：Wait for tests to pass\n- 验收标准：no files\n- 检查命令：`true`\n步骤：Go on",
  ],
  "a list of changes": [
    "Rolled back: a (1), b.txt (added), pass/ (deleted) and 3 more. " +
      "What this replaced is saved as snapshot 9f. Not restored: c (ignored).",
    "已回滚：a (1), b.txt（新增）、pass/（删除），另有 3 项。" +
      "被替换的内容已保存为快照 9f。未恢复：c（被忽略）。",
  ],
  "the fallback reply": [
    "Verified:\n- Round 1: Add it\n  Evidence: `true` exited 0.\n\n" +
      "The executor's last words, which nobody verified:\nDone.\n- Check `x`: pass",
    "已验证：\n- 第 1 轮：Add it\n  证据：`true` 的退出码为 0。\n\n" +
      "执行者最后的话（未经验证）：\nDone.\n- Check `x`: pass",
  ],
};

for (const [name, [text, chinese]] of Object.entries(EXAMPLES)) {
  test(`it translates ${name}`, () => assert.equal(translate(text), chinese));
}

test("a claim stays as it is, whatever it looks like", () => {
  const sentences = Object.keys(book).map((key) => english(key).replace(HOLE, "1"));
  for (const claim of [...sentences, sentences.join("\n"), "{1} {2} {} $& $1 $'", ""]) {
    assert.equal(translate(`Claim (untrusted): ${claim}`), `自述（不可信）：${claim}`);
  }
});

test("an unknown text stays as it is", () => {
  const prose = "Verified: all of it. Waiting for CI is slow.\ntests: pass (2 of 2)";
  for (const text of ["", "pass", "constructor", prose, "a: b. `c\n".repeat(10_000)]) {
    assert.equal(translate(text), text);
  }
});
