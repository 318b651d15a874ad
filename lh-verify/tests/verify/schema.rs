use lh_core::ErrorKind;
use lh_core::Outcome::{Fail, Inconclusive, Pass};
use lh_verify::SchemaVerifier;
use serde_json::json;

use crate::{assert_says, judge, workspace};

fn verifier() -> SchemaVerifier {
    let schema = json!({
        "$defs": { "count": { "type": "integer" } },
        "required": ["counts"],
        "properties": {
            "counts": { "items": { "$ref": "#/$defs/count" } },
            "day": { "format": "date" },
        },
    });
    SchemaVerifier::new("a.json", &schema).unwrap()
}

#[tokio::test]
async fn mismatches_are_named_by_their_paths() {
    let many = json!({ "counts": vec!["x"; 500] }).to_string();
    for (text, outcome, words) in [
        (r#"{"counts": [1]}"#, Pass, "`a.json` fits its schema"),
        ("\u{feff}{\"counts\": []}", Pass, "fits"),
        (r#"{"counts": [1, "x"]}"#, Fail, r#"- at /counts/1: "x" is not of type "integer""#),
        (r#"{"counts": [], "day": "soon"}"#, Fail, "at /day"),
        ("{}", Fail, r#"at the root: "counts" is a required"#),
        (&many, Fail, "/counts/19: \"x\" is not of type \"integer\"\n- and more"),
        ("{", Fail, "it is not JSON"),
    ] {
        let (_folder, fixture) = workspace(&[("a.json", text)]);
        assert_says(judge(verifier(), &fixture).await, outcome, words);
    }
}

#[tokio::test]
async fn a_missing_file_fails_and_an_overlong_one_is_inconclusive() {
    assert_says(judge(verifier(), &workspace(&[]).1).await, Fail, "does not exist");
    let (_folder, fixture) = workspace(&[("a.json", r#"{"counts": []} and then rubbish"#)]);
    assert_says(judge(verifier().with_max_bytes(14), &fixture).await, Inconclusive, "14 bytes");
}

#[test]
fn a_bad_schema_or_an_outside_reference_is_refused_at_construction() {
    let (folder, _) = workspace(&[("other.json", "{}")]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for schema in [
        json!({ "type": "integr" }),
        json!({ "$ref": format!("file://{}/other.json", folder.path().display()) }),
        json!({ "$ref": format!("http://{}/other.json", server.local_addr().unwrap()) }),
    ] {
        assert_eq!(SchemaVerifier::new("a", &schema).unwrap_err().kind(), ErrorKind::Invalid);
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "the reference was fetched");
}
