use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use futures::FutureExt;
use lh_backends::tools::{EditFile, ReadFile, WriteFile};
use lh_core::ToolErrorKind::{Denied, InvalidArguments, NotFound};
use serde_json::json;

use super::{Answer, Site, kind, message};

async fn read(site: &Site, path: &str) -> Answer {
    site.call(ReadFile::new(), json!({ "path": path })).await
}

async fn write(site: &Site, path: &str, content: &str) -> Answer {
    site.call(WriteFile::new(), json!({ "path": path, "content": content })).await
}

async fn edit(site: &Site, old: &str, new: &str) -> Answer {
    site.call(EditFile::new(), json!({ "path": "file", "old": old, "new": new })).await
}

#[tokio::test]
async fn reading_gives_the_lines_asked_for_and_says_where_to_go_on() {
    let site = Site::new();
    site.put("file", "one\r\ntwo\nthree");
    let part = async |offset: u64, limit: u64| {
        let args = json!({ "path": "file", "offset": offset, "limit": limit });
        site.call(ReadFile::new(), args).await
    };
    assert_eq!(read(&site, "file").await.unwrap(), "one\ntwo\nthree");
    assert_eq!(part(2, 1).await.unwrap(), "two\n[more follows: use offset 3]");
    assert_eq!(part(3, u64::MAX).await.unwrap(), "three");
    assert_eq!(message(part(u64::MAX, 1).await), "`file` ends at line 3");
}

#[tokio::test]
async fn the_pages_of_a_long_file_add_up_to_the_whole() {
    let site = Site::new();
    let whole: String = (0..20_000).map(|number| format!("行 {number}\n")).collect();
    site.put("file", &whole);
    let (mut seen, mut offset) = (String::new(), 1);
    loop {
        let args = json!({ "path": "file", "offset": offset });
        let page = site.call(ReadFile::new(), args).await.unwrap();
        assert!(page.len() < 25_000);
        let Some((text, next)) = page.split_once("[more follows: use offset ") else {
            break seen += &page;
        };
        seen += text;
        offset = next.trim_end_matches(']').parse().unwrap();
    }
    assert_eq!(seen, whole);
}

#[tokio::test]
async fn a_huge_line_is_cut_and_the_next_is_kept() {
    let site = Site::new();
    site.put("file", "x".repeat(5_000_000) + "\nnext\n");
    let page = read(&site, "file").await.unwrap();
    assert!(page.len() < 5000);
    assert_eq!(page.trim_start_matches('x'), "[… the rest of this line is left out]\nnext\n");
}

#[tokio::test]
async fn what_is_not_a_text_file_is_named_for_what_it_is() {
    let site = Site::new();
    site.put("folder/binary", b"\x7fELF\0\0");
    site.put("folder/inner/empty", "");
    site.put("latin", b"caf\xe9\n");
    site.pipe("pipe");
    assert_eq!(read(&site, "folder").await.unwrap(), "binary\ninner/\n");
    assert_eq!(read(&site, "folder/inner/empty").await.unwrap(), "[the file is empty]");
    assert_eq!(read(&site, "latin").await.unwrap(), "caf\u{fffd}\n");
    let binary = read(&site, "folder/binary").await;
    assert_eq!(message(binary), "`folder/binary` is binary, or text in UTF-16");
    assert_eq!(message(read(&site, "pipe").await), "`pipe` is a pipe, socket or device");
    assert_eq!(kind(read(&site, "missing").await), NotFound);
    for path in ["pipe", "folder", ".", "", "new/"] {
        assert_eq!(kind(write(&site, path, "text").await), InvalidArguments, "{path}");
    }
    assert_eq!(site.names("."), ["folder", "latin", "pipe"]);
}

#[tokio::test]
async fn a_misnamed_argument_is_refused_with_the_right_names() {
    let answer = Site::new().call(ReadFile::new(), json!({ "path": "file", "lines": 3 })).await;
    assert_eq!(message(answer), "unknown field `lines`, expected one of `path`, `offset`, `limit`");
}

#[tokio::test]
async fn writing_creates_folders_keeps_the_mode_and_leaves_nothing_else() {
    let site = Site::new();
    assert_eq!(write(&site, "a/b/run", "one").await.unwrap(), "Wrote 3 bytes to a/b/run");
    fs::set_permissions(site.path("a/b/run"), Permissions::from_mode(0o750)).unwrap();
    write(&site, "a/b/run", "two").await.unwrap();
    assert_eq!(site.read("a/b/run"), "two");
    assert_eq!(site.path("a/b/run").metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(site.names("a/b"), ["run"]);
}

#[tokio::test]
async fn writing_never_alters_the_old_file_in_place() {
    let site = Site::new();
    site.put("file", "before");
    let held_open = fs::File::open(site.path("file")).unwrap();
    write(&site, "file", "after").await.unwrap();
    assert_eq!(std::io::read_to_string(held_open).unwrap(), "before");
}

#[tokio::test]
async fn a_read_only_file_is_not_replaced() {
    let site = Site::new();
    site.put("file", "kept");
    fs::set_permissions(site.path("file"), Permissions::from_mode(0o444)).unwrap();
    assert_eq!(kind(write(&site, "file", "changed").await), Denied);
    assert_eq!(site.read("file"), "kept");
}

#[test]
fn a_write_whose_call_was_dropped_does_not_land_later() {
    let site = Site::new();
    site.put("file", "kept");
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.max_blocking_threads(1).build().unwrap().block_on(async {
        let (release, held) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || held.recv());
        assert_eq!(write(&site, "file", "changed").now_or_never(), None);
        drop(release);
        // The only blocking thread takes its work in order.
        tokio::task::spawn_blocking(|| ()).await.unwrap();
    });
    assert_eq!(site.read("file"), "kept");
    assert_eq!(site.names("."), ["file"]);
}

#[tokio::test]
async fn several_matches_are_listed_and_replaced_only_on_request() {
    let site = Site::new();
    site.put("file", "x = 1\ny = 2\nx = 1\naaa\n");
    let several = edit(&site, "x = 1", "x = 3").await;
    assert_eq!(message(several), "`old` matches 2 times in `file`, at lines 1, 3");
    let overlapping = edit(&site, "aa", "b").await;
    assert_eq!(message(overlapping), "`old` matches 2 times in `file`, at line 4");
    assert_eq!(edit(&site, "y = 2", "y = 4").await.unwrap(), "Edited file at line 2");
    let all = json!({ "path": "file", "old": "x = 1", "new": "x = 3", "all": true });
    assert_eq!(site.call(EditFile::new(), all).await.unwrap(), "Edited file at lines 1, 3");
    assert_eq!(site.read("file"), "x = 3\ny = 4\nx = 3\naaa\n");
}

#[tokio::test]
async fn no_match_points_at_the_nearest_line() {
    let site = Site::new();
    site.put("file", "def f():\n\tif x:\n\t\treturn\n");
    let error = edit(&site, "    if x:\n        return", "pass").await.unwrap_err();
    let hint = "its first line is at line 2: read from there, and copy the spacing exactly";
    assert_eq!((error.kind(), error.hint()), (NotFound, Some(hint)));
    assert_eq!(kind(edit(&site, "", "pass").await), InvalidArguments);
    assert_eq!(kind(edit(&site, "def", "def").await), InvalidArguments);
}

#[tokio::test]
async fn an_edit_keeps_the_line_endings_of_the_file() {
    let site = Site::new();
    for (before, old, new, after) in [
        ("a\r\nb\r\nc\r\n", "a\nb", "x\ny", "x\r\ny\r\nc\r\n"),
        ("a\r\nb\r\n", "a", "x\ny", "x\r\ny\r\nb\r\n"),
        ("a\r\nb\r\n", "a\r\nb", "x\r\ny", "x\r\ny\r\n"),
        ("a\nb\nc\r\nd\n", "c\nd", "x\ny", "a\nb\nx\r\ny\n"),
        ("a\r\nb\nc\r\nd\r\n", "a\nb\nc", "a\nb\nx", "a\r\nb\nx\r\nd\r\n"),
        // Unless the endings are just what it is to change.
        ("a\r\nb\r\n", "a\r\nb\r\n", "a\nb\n", "a\nb\n"),
        ("\u{feff}a\nb", "a", "x\ny", "\u{feff}x\ny\nb"),
    ] {
        site.put("file", before);
        edit(&site, old, new).await.unwrap();
        assert_eq!(site.read("file"), after);
    }
}

#[tokio::test]
async fn a_file_in_another_encoding_is_not_damaged() {
    let site = Site::new();
    site.put("file", b"caf\xe9 old");
    assert_eq!(message(edit(&site, "old", "new").await), "`file` is not UTF-8 text");
    assert_eq!(fs::read(site.path("file")).unwrap(), b"caf\xe9 old");
}

#[tokio::test]
async fn a_file_that_is_read_and_written_back_changes_only_where_its_text_did() {
    let table: [(&[u8], &[u8]); 6] = [
        (b"\xef\xbb\xbfa\r\nold\r\n", b"\xef\xbb\xbfa\r\nnew\r\nline\r\n"),
        (b"a\nb\r\na\r\nold\nc\n", b"a\nb\r\na\r\nnew\nline\nc\n"),
        (b"caf\xe9\r\nold\r\ncaf\xe8", b"caf\xe9\r\nnew\r\nline\r\ncaf\xe8"),
        (b"a\r\nold", b"a\r\nnew\r\nline"),
        (b"a\rb\r\r\nold\r\n", b"a\rb\r\r\nnew\r\nline\r\n"),
        (b"\xef\xbb\xbfold", b"\xef\xbb\xbfnew\nline"),
    ];
    for (before, after) in table {
        let site = Site::new();
        site.put("file", before);
        let text = read(&site, "file").await.unwrap();
        assert!(!text.contains('\u{feff}'));
        write(&site, "file", &text).await.unwrap();
        assert_eq!(fs::read(site.path("file")).unwrap(), before);
        write(&site, "file", &text.replace("old", "new\nline")).await.unwrap();
        assert_eq!(fs::read(site.path("file")).unwrap(), after);
    }
}

#[tokio::test]
async fn a_write_that_would_spoil_what_the_model_did_not_see_is_refused() {
    let long = "x".repeat(5000) + " old";
    for (before, cause) in [
        (&b"caf\xe9 x\n"[..], "not in UTF-8"),
        (b"\xff\xfex\0", "UTF-16"),
        (long.as_bytes(), "not shown whole"),
    ] {
        let site = Site::new();
        site.put("file", before);
        let text = read(&site, "file").await.unwrap_or_default();
        assert!(message(write(&site, "file", &text.replacen('x', "y", 1)).await).contains(cause));
        assert_eq!(fs::read(site.path("file")).unwrap(), before);
    }
}

#[tokio::test]
async fn a_quoted_number_is_read_and_a_wrong_argument_is_named() {
    let site = Site::new();
    site.put("7", "a\nb\nb\n");
    for (offset, limit) in [(json!("2"), json!("")), (json!(2.0), json!("null"))] {
        let args = json!({ "path": 7, "offset": offset, "limit": limit });
        assert_eq!(site.call(ReadFile::new(), args).await.unwrap(), "b\nb\n");
    }
    let args = json!({ "path": "7", "old": "b", "new": "2", "all": "True" });
    site.call(EditFile::new(), args).await.unwrap();
    assert_eq!(read(&site, "7").await.unwrap(), "a\n2\n2\n");
    let answer = site.call(ReadFile::new(), json!({ "path": "7", "offset": "two" })).await;
    assert!(message(answer).starts_with("`offset` takes integer"));
}

#[tokio::test]
async fn bytes_that_a_model_cannot_see_are_never_guessed_at() {
    let site = Site::new();
    site.put("file", b"caf\xe9\ncaf\xe8\n");
    assert!(message(write(&site, "file", "caf\u{fffd}\n").await).contains("read alike"));

    let with_late_nul = ["a\r\n".repeat(4000), "\0\r\n".to_owned()].concat();
    site.put("file", &with_late_nul);
    write(&site, "file", &with_late_nul.replace('\r', "")).await.unwrap();
    assert!(site.read("file") == with_late_nul);

    site.put("file", "a\r\n");
    assert!(message(edit(&site, "a\n", "a\r\n").await).contains("change nothing"));
}
