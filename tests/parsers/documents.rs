//! Documents. Their parts are damaged before they are packed, or a checksum would refuse them all.

use std::io::{Cursor, Write};

use longhorizon::testing::Fixture;
use longhorizon::tools::ReadDocument;
use longhorizon::{Role, Tool, ToolContext};
use tokio::runtime::Runtime;
use zip::write::SimpleFileOptions;

use crate::damage::{alone, withstands};

type Parts = &'static [(&'static str, &'static str)];

const WORD: Parts = &[(
    "word/document.xml",
    r#"<w:body><w:p><w:pStyle w:val="Heading2"/><w:t>Roses &amp; &#233;</w:t><w:br/></w:p>
<w:tr><w:tc><w:p><w:t>1</w:t></w:p></w:tc></w:tr>
<mc:Fallback><w:t>Again</w:t></mc:Fallback></w:body>"#,
)];
const SLIDES: Parts = &[
    ("ppt/presentation.xml", "<p:all>\n<p:sldId id=\"256\" r:id=\"a\"/>\n</p:all>"),
    (
        "ppt/_rels/presentation.xml.rels",
        r#"<all><Relationship Id="a" Target="slides/1.xml"/></all>"#,
    ),
    ("ppt/slides/1.xml", "<p:sld>\n<a:p><a:t>Slide 1</a:t></a:p>\n</p:sld>"),
];
const SHEETS: Parts = &[
    (
        "_rels/.rels",
        r#"<Relationships><Relationship Id="w" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>"#,
    ),
    (
        "xl/workbook.xml",
        r#"<workbook><sheets><sheet name="One" sheetId="1" r:id="a"/></sheets></workbook>"#,
    ),
    (
        "xl/_rels/workbook.xml.rels",
        r#"<Relationships><Relationship Id="a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="worksheets/1.xml"/></Relationships>"#,
    ),
    ("xl/sharedStrings.xml", r#"<sst count="1" uniqueCount="1"><si><t>Name</t></si></sst>"#),
    (
        "xl/worksheets/1.xml",
        r#"<worksheet><dimension ref="A1:C2"/><sheetData>
<row r="1"><c r="A1" t="s"><v>0</v></c><c r="C1"><v>2.5</v></c></row>
<row r="2"><c r="A2"><f t="shared" si="0" ref="A2:B2">C1*2</f></c><c r="B2"><f t="shared" si="0"/></c></row>
</sheetData></worksheet>"#,
    ),
];
const PDF_OBJECTS: Parts = &[
    ("1", "<< /Type /Catalog /Pages 2 0 R >>"),
    ("2", "<< /Type /Pages /Kids [3 0 R] /Count 1 >>"),
    (
        "3",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] /Contents 4 0 R\n/Resources << /Font << /F 5 0 R >> >> >>",
    ),
    ("4", "<< /Length 35 >>\nstream\nBT /F 12 Tf 20 100 Td (Hello) Tj ET\nendstream"),
    ("5", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"),
];

fn zip(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let unpacked = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, content) in parts {
        archive.start_file(*name, unpacked).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn pdf(objects: &[(&str, &[u8])]) -> Vec<u8> {
    let (mut file, mut table) = (b"%PDF-1.4\n".to_vec(), String::new());
    for (number, content) in objects {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([number.as_bytes(), b" 0 obj\n", content, b"\nendobj\n"].concat());
    }
    let (size, start) = (objects.len() + 1, file.len());
    let trailer = format!("trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{start}\n%%EOF\n");
    file.extend(format!("xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}").bytes());
    file
}

fn is_read(runtime: &Runtime, name: &str, file: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), file).unwrap();
    let (fixture, tool) = (Fixture::new("goal").folder(folder.path()), ReadDocument::new());
    let cx = ToolContext::new(fixture.call(Role::Executor));
    let answer = runtime.block_on(tool.call(serde_json::json!({ "path": name }), &cx));
    answer
        .inspect_err(|error| {
            assert!(error.to_string().starts_with(&format!("`{name}` is")), "{error}")
        })
        .is_ok()
}

fn each_part_withstands(name: &str, parts: Parts, pack: impl Fn(&[(&str, &[u8])]) -> Vec<u8>) {
    alone(|runtime| {
        let whole: Vec<_> = parts.iter().map(|(name, part)| (*name, part.as_bytes())).collect();
        for (index, (_, part)) in parts.iter().enumerate() {
            withstands(150, part, |damaged| {
                let mut parts = whole.clone();
                parts[index].1 = damaged;
                is_read(runtime, name, &pack(&parts))
            });
        }
        withstands(150, pack(&whole), |file| is_read(runtime, name, file));
    });
}

#[test]
fn word() {
    each_part_withstands("a.docx", WORD, zip);
}

#[test]
fn slides() {
    each_part_withstands("a.pptx", SLIDES, zip);
}

#[test]
fn sheets() {
    each_part_withstands("a.xlsx", SHEETS, zip);
}

#[test]
fn pdf_pages() {
    each_part_withstands("a.pdf", PDF_OBJECTS, pdf);
}

#[test]
fn csv() {
    alone(|runtime| {
        withstands(150, "name,size\n\"é\",3\n", |file| is_read(runtime, "a.csv", file))
    });
}
