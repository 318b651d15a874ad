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
    site.put("a.csv", "kind,%PDF-1.4");
    assert_eq!(read(&site, "a.csv").await.unwrap(), "kind,%PDF-1.4");
}

#[tokio::test]
async fn signs_that_word_holds_outside_its_text_are_read() {
    let site = Site::new();
    let run = |inner: &str| format!("<w:r>{inner}</w:r>");
    for (xml, expected) in [
        (run("<w:t>1</w:t><w:noBreakHyphen/><w:t>2 tablets</w:t>"), "1-2 tablets"),
        (run(r#"<w:t>5 </w:t><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t>"#), "5 μg"),
        (run(r#"<w:sym w:font="Wingdings" w:char="F0FE"/>"#), "[symbol F0FE of Wingdings]"),
        (
            run("<w:t>10</w:t>")
                + &run(r#"<w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t>"#),
            "10^3",
        ),
        ("<m:f><m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>".into(), "(1)/(2)"),
        (run("<w:t>a</w:t><w:cr/><w:t><![CDATA[<b>]]></w:t>"), "a\n<b>"),
        ("<w:moveFrom><w:t>a</w:t></w:moveFrom><w:moveTo><w:t>a</w:t></w:moveTo>".into(), "a"),
        (run("<w:rPr><w:strike/></w:rPr><w:t>100</w:t>") + &run("<w:t>80</w:t>"), "~~100~~80"),
        (run(r#"<w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>m</w:t>"#) + &run("<w:t>g</w:t>"), "μg"),
        (r#"<w:ddList><w:result w:val="1"/><w:listEntry w:val="Yes"/><w:listEntry w:val="No"/></w:ddList>"#.into(), "No"),
        (r#"<w:checkBox><w:default w:val="1"/></w:checkBox>"#.into(), "[checkbox][ticked]"),
        (r#"<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>"#.into(), "[checkbox]"),
        (r#"<w:tc><w:gridSpan w:val="2"/><w:t>a</w:t></w:tc><w:tc><w:t>b</w:t></w:tc>"#.into(), "a| | b| "),
        ("<w:numPr/><w:t>a</w:t>".into(), "- a\n[any automatic numbers of lists and headings are left out]\n"),
        ("<c:chart/>".into(), "[a chart is left out]\n"),
        ("<oddHeader>Secret</oddHeader>".into(), "Secret\n"),
        (r#"<w:altChunk r:id="a"/>"#.into(), "[an embedded file is left out]\n"),
    ] {
        site.put("a.docx", package("word/document.xml", xml.as_bytes(), 1));
        assert_eq!(read(&site, "a.docx").await.unwrap(), expected);
    }
}

/// A PDF with no index, whose pages have these streams, each with the names of its filters.
fn pdf(font: &str, pages: &[(&str, &[u8])]) -> Vec<u8> {
    let kids: String = (0..pages.len()).map(|page| format!("{} 0 R ", 2 * page + 3)).collect();
    let mut file = format!(
        "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n\
         2 0 obj <</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 600 800]/Resources<</Font<</F<</Type/Font{font}>>>>>>>> endobj\n",
        pages.len()
    )
    .into_bytes();
    for (page, (filters, content)) in pages.iter().enumerate() {
        let (own, stream, length) = (2 * page + 3, 2 * page + 4, content.len());
        write!(file, "{own} 0 obj <</Type/Page/Parent 2 0 R/Contents {stream} 0 R>> endobj\n{stream} 0 obj <</Length {length}/Filter[{filters}]>>\nstream\n").unwrap();
        file.extend([content, &b"\nendstream endobj\n"[..]].concat());
    }
    [&file[..], b"trailer <</Root 1 0 R>>\n%%EOF\n"].concat()
}

const HELVETICA: &str = "/Subtype/Type1/BaseFont/Helvetica";
const HELLO: &[u8] = b"BT /F 12 Tf 20 100 Td (Hello) Tj ET ";

fn deflated(piece: &[u8], times: usize) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    (0..times).for_each(|_| encoder.write_all(piece).unwrap());
    encoder.finish().unwrap()
}

#[tokio::test]
async fn a_pdfs_words_and_lines_are_told_from_its_gaps_and_its_chinese_is_read() {
    let site = Site::new();
    let chinese = |encoding: &str, ordering: &str| {
        format!(
            "/Subtype/Type0/BaseFont/STSong-Light/Encoding/{encoding}/DescendantFonts[<</Type/Font/Subtype/CIDFontType0\
             /BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 0>>>>]"
        )
    };
    for (font, shown, expected) in [
        (
            HELVETICA,
            "[(T) 80 (wo) -300 (words)] TJ 0 -14 Td 2 Tr (10) Tj 5 Ts (3) Tj",
            "Two words\n10^3\n",
        ),
        (&chinese("UniGB-UCS2-H", "GB1"), "<4f60597d> Tj", "你好\n"),
        (&chinese("GBK-EUC-H", "GB1"), "<c4e3bac3> Tj", "你好\n"),
        (&chinese("Identity-H", "Identity"), "<0101> Tj", "\u{fffd}\n[some text is missing"),
    ] {
        site.put(
            "a.pdf",
            pdf(font, &[("", format!("BT /F 12 Tf 20 100 Td {shown} ET").as_bytes())]),
        );
        let text = read(&site, "a.pdf").await.unwrap();
        assert!(text.starts_with(&format!("## Page 1\n{expected}")), "{text}");
    }
}

#[tokio::test]
async fn a_page_that_unpacks_to_gigabytes_costs_neither_the_host_nor_the_pages_before_it() {
    let site = Site::new();
    // Each of these pairs stands for 128 spaces.
    let bomb = deflated(&b"\x81 ".repeat(1 << 16), 256);
    let pages = [("", HELLO), ("/ASCIIHexDecode", b"zz"), ("/FlateDecode/RunLengthDecode", &bomb)];
    site.put("a.pdf", pdf(HELVETICA, &pages));
    let text = read(&site, "a.pdf").await.unwrap();
    assert!(text.starts_with("## Page 1\nHello\n\n## Page 2\n[its content is damaged"), "{text}");
    assert!(
        text.ends_with(
            "[the rest is left out, as the file is too complex: it needs too much memory or time]"
        ),
        "{text}"
    );
}

#[tokio::test]
async fn a_pdf_of_many_pages_is_read_to_its_last() {
    let site = Site::new();
    site.put("a.pdf", pdf(HELVETICA, &vec![("", HELLO); 6000]));
    assert!(read(&site, "a.pdf").await.unwrap().ends_with("## Page 6000\nHello\n\n"));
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
    assert!(read(&site, "endless.pdf").await.unwrap().contains("[no text"));
    assert!(message(read(&site, "doubling.pdf").await).contains("too much memory or time"));
    for (path, parts) in [
        ("chinese.pdf", &["## Page 1\nFirst", "## Page 2\n你好，世界"][..]),
        ("form.pdf", &["Field dose: 20 mg", "Field agreed: Yes", "Comment: 请核对"]),
        ("margins.docx", &["Body", "Header:\nConfidential", "Footer:\nDraft 2"]),
        ("noted.xlsx", &["Comments:\nA1: Check this"]),
    ] {
        let text = read(&site, path).await.unwrap();
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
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

#[tokio::test]
async fn a_pdf_loses_no_text_in_silence() {
    let site = Site::new();
    let page = async |filters, content: &[u8]| {
        site.put("a.pdf", pdf(HELVETICA, &[(filters, content)]));
        read(&site, "a.pdf").await.unwrap()
    };
    let overwritten = page("", &[HELLO, b"BT /F 12 Tf 20 100 Td (Howdy) Tj ET"].concat()).await;
    assert!(overwritten.contains("Hello") && overwritten.contains("Howdy"), "{overwritten}");

    let lines: String =
        (0..400).map(|it| format!("BT /F 12 Tf 20 {it} Td ({}) Tj ET\n", it * 7919)).collect();
    let packed = deflated(lines.as_bytes(), 1);
    assert!(!page("/FlateDecode", &packed).await.contains("damaged"));
    assert!(page("/FlateDecode", &packed[..packed.len() / 2]).await.contains("damaged"));
    assert!(page("", &[HELLO, b"/Missing Do"].concat()).await.contains("damaged"));
    let stray = page("", &[HELLO, b") ] >> BT /F 12 Tf 20 50 Td (Second) Tj ET"].concat()).await;
    assert!(stray.contains("Second") || stray.contains("damaged"), "{stray}");
}
