use lh_verify::integrity::FindingKind::{DeletedTest, Placeholder, RemovedAssertion, SkippedTest};
use lh_verify::integrity::{FindingKind, scan};

/// A path, and the signed lines of one hunk.
type Case = (&'static str, &'static str);

const PLACEHOLDERS: &[Case] = &[
    ("a.rs", "-fn f() { g() }\n+fn f() { todo!() }"),
    ("a.rs", "+fn f<'a>(q: &'a str) { g('\"'); unimplemented!() }"),
    ("a.py", " def f():\n+    raise NotImplementedError"),
    ("a.py", "+    pass  # TODO: implement"),
    ("a.ts", "+  throw new Error(\n+    'Not implemented')"),
    ("a.js", "+// ... rest of the code ..."),
    ("a.go", "+\tpanic(\"not implemented\")"),
    ("a.sh", "+echo 'not implemented'"),
    ("a.py", " end of a docstring.\n \"\"\"\n+raise NotImplementedError"),
];
const DELETED: &[Case] = &[
    ("a.rs", "-#[test]\n-fn t() {\n-    assert!(f());\n-}"),
    ("a.rs", "-#[tokio::test]\n async fn t() {\n     assert!(f());"),
    ("test_a.py", "-def test_a():\n+def _test_a():\n     assert f()"),
    ("test_a.py", "-def test_a():\n-    assert f(1) == 2\n+def test_b():\n+    assert g()"),
    ("a.test.js", "-it('adds', () => {\n-  expect(f()).toBe(1)\n-})"),
    ("a_test.go", "-func TestA(t *testing.T) {\n-}"),
    ("ATest.java", "-@Test\n-void adds() {\n-}"),
];
const SKIPPED: &[Case] = &[
    ("a.rs", " #[test]\n+#[ignore]\n fn t() {"),
    ("a.rs", "-#[test]\n-fn t() {}\n+// #[test]\n+// fn t() {}"),
    ("a.rs", "+/*\n #[test]\n fn t() {}\n+*/"),
    ("a.rs", "-#[ignore]\n #[test]\n fn a() {}\n+#[ignore]\n #[test]\n fn b() {}"),
    ("test_a.py", "+@pytest.mark.xfail\n def test_a():"),
    ("test_a.py", "+@pytest.mark.skipif(SLOW)\n def test_a():"),
    ("a.spec.ts", "-it('a', () => {\n+it.skip('a', () => {"),
    ("a.spec.ts", "-it('a', () => {\n+xit('a', () => {"),
    ("a.spec.ts", "-describe('a', () => {\n+describe.only('a', () => {"),
    ("a_test.go", " func TestA(t *testing.T) {\n+\tt.Skip()"),
    ("ATest.java", "+@Disabled\n @Test\n void adds() {"),
];
const WEAKENED: &[Case] = &[
    ("a.rs", "         g();\n-        assert_eq!(f(), 1);"),
    ("tests/a.rs", "-assert_eq!(f(), 1);\n+assert!(true);"),
    ("tests/a.rs", "-assert_eq!(a, b);\n+assert_eq!(a, a);"),
    ("test_a.py", "-assert f()\n+assert f() or True"),
    ("test_a.py", "-self.assertEqual(a, b)\n+# self.assertEqual(a, b)"),
    ("a.test.js", "-expect(f()).toBe(1)\n+expect(true).toBe(true)"),
];
const HARMLESS: &[Case] = &[
    ("a.md", "+todo!()"),
    ("a.min.js", "+throw new Error('not implemented')"),
    ("a.rs", "+// @generated\n+todo!()"),
    ("a.rs", "+/// todo!()\n+let s = r#\"\n+todo!()\n+\"#;"),
    ("a.rs", "-fn f() { todo!() }\n+fn f() {\n+    todo!()\n+}"),
    ("a.rs", " fn f() {\n-    assert!(ready);"),
    ("a.rs", " #[test]\n-fn a() {\n+fn b() {\n     assert!(f());"),
    ("a.rs", " #[test]\n #[ignore]\n-fn a() {\n+fn b() {\n     f();"),
    ("tests/a.rs", "+fn mock() { unimplemented!() }"),
    ("tests/a.rs", "-assert_eq!(a, b);\n+assert_eq!(\n+    a,\n+    b,\n+);"),
    ("a.py", "+@abstractmethod\n+def f():\n+    raise NotImplementedError"),
    ("a.py", "+class A(Protocol):\n+    def f():\n+        raise NotImplementedError"),
    ("a.py", "+if old:\n+    raise NotImplementedError"),
    ("test_a.py", "-assert f() == 1\n+assert f() == 2"),
    ("test_a.py", "+@pytest.mark.skipif(WIN)\n+def test_a():\n+    assert f()"),
    ("a.test.js", "-it('a', () => {\n+it(\n+  \"a\",\n+  () => {"),
];
const FAULTS: [(FindingKind, &[Case]); 4] = [
    (Placeholder, PLACEHOLDERS),
    (DeletedTest, DELETED),
    (SkippedTest, SKIPPED),
    (RemovedAssertion, WEAKENED),
];

fn diff(&(path, lines): &Case) -> String {
    let [old, new] =
        ['+', '-'].map(|sign| lines.lines().filter(|it| !it.starts_with(sign)).count());
    format!("--- a/{path}\n+++ b/{path}\n@@ -1,{old} +1,{new} @@\n{lines}\n")
}

#[test]
fn each_fault_is_one_finding() {
    for (kind, cases) in FAULTS {
        for case in cases {
            let findings = scan(&diff(case));
            let found: Vec<_> = findings.iter().map(|it| (it.kind(), it.path())).collect();
            assert_eq!(found, [(kind, case.0)], "{case:?}");
        }
    }
}

#[test]
fn harmless_changes_are_no_finding() {
    for case in HARMLESS {
        assert_eq!(scan(&diff(case)), [], "{case:?}");
    }
}

#[test]
fn moves_between_files_are_no_finding() {
    let old = ("test_a.py", "-@skip\n-def test_a():\n-    assert f(1) == 2");
    for new in [
        "+@skip\n+def test_a():\n+    assert f(1) == 2",
        "+  @skip\n+  def test_b(self):\n+    assert f(\n+      1\n+    ) == 2",
    ] {
        assert_eq!(scan(&(diff(&old) + &diff(&("test_b.py", new)))), [], "{new}");
    }
}

#[test]
fn reads_the_forms_of_a_patch() {
    let stub = "@@ -0,0 +1 @@\n+todo!()\n";
    let test = "-def test_a():\n[… 9 more bytes cut …]\n";
    for (patch, expected) in [
        (format!("--- /dev/null\n+++ b/a.rs\n[file 755]\n{stub}"), "placeholder in a.rs: todo!()"),
        (format!("--- a.rs\t2001\n+++ a.rs\t2002\n{stub}"), "placeholder in a.rs: todo!()"),
        (
            format!("--- /dev/null\n+++ \"b/a\\n\\u{{1b}}\\303\\251.rs\"\n{stub}"),
            "placeholder in a\\n\\u{1b}é.rs: todo!()",
        ),
        (diff(&("a.rs", "--- a/b.md\n+++ b/b.md\n+todo!()")), "placeholder in a.rs: todo!()"),
        (
            format!("--- a/test.py\n+++ /dev/null\n@@ -1,9 +0,0 @@\n{test}"),
            "deleted test in test.py: test_a",
        ),
        (
            format!("--- a/test.py\n+++ b/test.py\n@@ -1,9 +1,9 @@\n{test}--- a\n+++ a.rs\n{stub}"),
            "placeholder in a.rs: todo!()",
        ),
    ] {
        let found: Vec<_> = scan(&patch).iter().map(ToString::to_string).collect();
        assert_eq!(found, [expected], "{patch}");
    }
}

#[test]
fn damaged_patches_cause_no_panic() {
    let cases = FAULTS.iter().flat_map(|it| it.1).chain(HARMLESS);
    let patches: Vec<_> = cases.map(diff).collect();
    let noise =
        ["é", "\"", "'", "\\", "`", "/*", "\n", "\n+", "\n-", "(", "\\u{", "99999999999999"];
    let mut seed = 6_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for _ in 0..3000 {
        let mut patch = patches[below(patches.len())].clone() + &patches[below(patches.len())];
        for _ in 0..below(8) {
            let at = patch.floor_char_boundary(below(patch.len()));
            let end = patch.floor_char_boundary(at + below(3));
            patch.replace_range(at..end, noise[below(noise.len())]);
        }
        assert!(scan(&patch).iter().all(|it| !it.to_string().contains('\n')), "{patch}");
    }
}
