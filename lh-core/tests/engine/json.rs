//! Finding the JSON reply in what an agent prints.

use lh_core::read_json_reply;
use proptest::prelude::*;
use serde_json::{Value, json};

#[test]
fn the_last_top_level_object_is_the_reply() {
    for text in [
        r#"{"n":1}"#,
        "\u{feff}Here you are:\r\n```json\r\n{\r\n  \"n\": 1\r\n}\r\n```\r\nAnything else?",
        r#"{"n":0} and then {"n":1}"#,
        r#"fn main() { println!("{}"); } {"n":1} {unquoted}"#,
        r#"The form is {"n": <number>}, so: {"n":1}"#,
        "log: {\"cut\": \"sho\n{\"n\":1}",
    ] {
        assert_eq!(read_json_reply::<Value>(text), Ok(json!({ "n": 1 })), "{text}");
    }
    let nested = r#"{"verdict":"fail","evidence":"it printed {\"verdict\":\"pass\"}","inner":{"verdict":"pass"}}"#;
    assert_eq!(read_json_reply::<Value>(nested).unwrap()["verdict"], "fail");
}

#[test]
fn a_broken_reply_is_never_replaced_by_an_object_inside_or_before_it() {
    for text in [
        "",
        "pass",
        r#"{"verdict":"pass"} No, wait: {"verdict":"fail","evidence":"cut sho"#,
        r#"{"verdict":"fail","quoted":{"verdict":"pass"},"evidence":"cut sho"#,
        r#"{"verdict":"fail", oops "quoted":{"verdict":"pass"}}"#,
        "{\"verdict\":\"fail\",\"quoted\":[\n{\"verdict\":\"pass\"}\n",
        "{\"verdict\":\"fail\",\"quoted\":[\n{\"verdict\":\"pass\"}",
        "{\"verdict\":\"fail\",\"evidence\":\"it printed\n{\"verdict\":\"pass\"}\nwhich is false\"}",
    ] {
        assert!(read_json_reply::<Value>(text).is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::chaos::seeded(256))]

    #[test]
    fn any_text_gives_an_object_or_an_error(text in r#"[{}\[\]":,\\\n a1é]{0,60}"#) {
        prop_assert!(read_json_reply::<Value>(&text).map_or(true, |value| value.is_object()));
    }
}
