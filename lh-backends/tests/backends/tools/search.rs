use lh_backends::tools::Search;
use lh_core::ToolErrorKind::{InvalidArguments, NotFound};
use serde_json::{Value, json};

use super::{Site, kind};

async fn search(site: &Site, args: Value) -> String {
    site.call(Search::new(), args).await.unwrap()
}

fn project() -> Site {
    let site = Site::new();
    site.put("../.gitignore", "*\n");
    site.put(".gitignore", "target/\n*.log\n");
    for path in [".hidden", ".git/config", "src/a.rs", "src/b.py", "src/c.log", "target/out.rs"] {
        site.put(path, "hay\nneedle\r\n");
    }
    site.put("src/binary", "\0\nneedle\n");
    site.pipe("src/pipe");
    site
}

#[tokio::test]
async fn searching_follows_the_ignore_rules_of_the_workspace_alone() {
    let site = project();
    let in_src = "src/a.rs:2:needle\nsrc/b.py:2:needle\n";
    let everywhere = search(&site, json!({ "pattern": "^ne+dle$" })).await;
    assert_eq!(everywhere, format!(".hidden:2:needle\n{in_src}"));
    assert_eq!(search(&site, json!({ "pattern": "needle", "path": "src" })).await, in_src);
    let by_glob = search(&site, json!({ "pattern": "needle", "glob": "*.{rs,log}" })).await;
    assert_eq!(by_glob, "src/a.rs:2:needle\n");
}

#[tokio::test]
async fn an_ignored_path_is_searched_when_it_is_named() {
    let site = project();
    for (path, found) in [("target", "target/out.rs"), ("src/c.log", "src/c.log")] {
        let text = search(&site, json!({ "pattern": "needle", "path": path })).await;
        assert_eq!(text, format!("{found}:2:needle\n"));
    }
}

#[tokio::test]
async fn many_matches_and_long_lines_are_bounded() {
    let site = Site::new();
    site.put("many", "match\n".repeat(10_000));
    site.put("long", format!("{0}needle{0}", "é".repeat(100_000)));
    let many = search(&site, json!({ "pattern": "match" })).await;
    let last: Vec<_> = many.lines().skip(99).collect();
    assert_eq!(last, ["many:100:match", "[more matches follow: narrow the pattern, path or glob]"]);
    let long = search(&site, json!({ "pattern": "needle" })).await;
    assert_eq!(long, format!("long:1:…{}needle{}…\n", "é".repeat(75), "é".repeat(72)));
}

#[tokio::test]
async fn a_bad_pattern_glob_or_path_is_an_error() {
    let site = Site::new();
    for (args, expected) in [
        (json!({ "pattern": "f(" }), InvalidArguments),
        (json!({ "pattern": "f", "glob": "{a" }), InvalidArguments),
        (json!({ "pattern": "f", "path": "missing" }), NotFound),
    ] {
        assert_eq!(kind(site.call(Search::new(), args).await), expected);
    }
}
