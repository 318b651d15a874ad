use std::io::{Cursor, Write};

use lh_backends::tools::ReadDocument;
use serde_json::json;
use zip::write::SimpleFileOptions;

use super::*;

async fn read(site: &Site, path: &str) -> Answer {
    site.call(ReadDocument::new(), json!({ "path": path })).await
}

fn package(part: &str, content: &[u8], times: usize) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(part, SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    (0..times).for_each(|_| archive.write_all(content).unwrap());
    archive.finish().unwrap().into_inner()
}

#[tokio::test]
async fn a_corrupt_encrypted_or_enormous_document_is_an_error_that_says_so() {
    let site = Site::new();
    let whole = package("word/document.xml", b"<w:p><w:t>hi</w:t></w:p>", 1);
    let name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let locked = [b"\xd0\xcf\x11\xe0", &name[..]].concat();
    let long = format!("<w:t>{}</w:t>", "x".repeat(1 << 20));
    for (path, content, cause) in [
        ("cut.docx", &whole[..whole.len() / 2], "is corrupt"),
        ("tags.docx", &package("word/document.xml", b"<a></b>", 1), "is corrupt"),
        ("empty.xlsx", b"", "is corrupt"),
        ("page.pdf", b"<html>Not found", "is corrupt"),
        ("cut.pdf", b"%PDF-1.7\n1 0 obj", "is corrupt"),
        ("locked.docx", &locked, "is encrypted"),
        ("bomb.docx", &package("word/document.xml", long.as_bytes(), 21), "too large"),
        ("a.zip", &package("other", b"", 1), "is not a PDF"),
    ] {
        site.put(path, content);
        let message = message(read(&site, path).await);
        assert!(message.contains(cause), "{message}");
    }
    fs::File::create(site.path("huge.pdf")).unwrap().set_len(1 << 40).unwrap();
    assert!(message(read(&site, "huge.pdf").await).contains("larger than 100 MB"));
    site.put("misnamed.pdf", whole);
    assert_eq!(read(&site, "misnamed.pdf").await.unwrap(), "hi\n");
}

#[tokio::test]
async fn csv_is_read_as_excel_writes_it() {
    let site = Site::new();
    for content in [&b"\xef\xbb\xbfa,\xc3\xa9"[..], b"\xff\xfea\0,\0\xe9\0", b"a,\xe9"] {
        site.put("a.CSV", content);
        assert_eq!(read(&site, "a.CSV").await.unwrap().lines().last(), Some("a,é"));
    }
}

fn written_by_real_libraries() -> Site {
    let site = Site::new();
    let mut python = std::process::Command::new("python3");
    python.args(["-c", include_str!("write_documents.py")]).current_dir(site.path(""));
    assert!(python.status().unwrap().success());
    site
}

#[tokio::test]
#[ignore = "needs Python libraries: run scripts/test-real.sh everyday"]
async fn real_everyday_documents_are_read_in_order() {
    let site = written_by_real_libraries();
    for (path, expected) in [
        ("a.docx", "## 花语 & roses\n- Red\na | b | \n"),
        ("a.pptx", "## Slide 1\nFirst\nNotes:\nSpeak up\n\n## Slide 2\nMoved to the end\n"),
        ("a.xlsx", "## Sheet Sheet\n1: name | | 2.5 | 2026-01-02 00:00:00 | =C1*2\n1000000: | far"),
        ("a.pdf", "## Page 1\nPage one\n\n## Page 2\nPage two\n\n"),
    ] {
        assert_eq!(read(&site, path).await.unwrap(), expected);
    }
    assert!(message(read(&site, "locked.pdf").await).contains("is encrypted"));
    assert!(message(read(&site, "endless.pdf").await).contains("without end"));
}

#[tokio::test]
#[ignore = "needs Python libraries: run scripts/test-real.sh everyday"]
async fn real_everyday_documents_that_are_damaged_anywhere_give_text_or_an_error() {
    let site = written_by_real_libraries();
    for name in ["a.pptx", "a.xlsx", "a.pdf"] {
        let whole = fs::read(site.path(name)).unwrap();
        for place in (0..whole.len()).step_by(whole.len() / 100) {
            let mut damaged = whole.clone();
            damaged[place] ^= 0x15;
            site.put("damaged", damaged);
            let answer = read(&site, "damaged").await;
            assert!(answer.is_ok() || message(answer).starts_with("`damaged` is"));
        }
    }
}
