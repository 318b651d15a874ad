use lh_core::{ErrorKind, Verdict};
use lh_verify::{VerifierExt, from_async_fn, from_fn};

use crate::{goal, judge, workspace};

#[tokio::test]
async fn closures_borrow_their_context_and_captures_on_every_call() {
    let (_folder, fixture) = workspace(&[("a.txt", "text")]);
    let name = "a.txt".to_owned();
    let verifier = from_fn(|cx| Ok(Verdict::pass(cx.brief().goal().text()))).and(from_async_fn(
        async move |cx| {
            let text = tokio::fs::read_to_string(cx.folder()?.join(&name)).await?;
            Ok(Verdict::pass(format!("{name}: {text} in round {}", cx.round())))
        },
    ));
    for _ in 0..2 {
        let expected = Verdict::pass("Write the report\na.txt: text in round 1");
        assert_eq!(judge(verifier.clone(), &fixture).await, Ok(expected));
    }
    assert_eq!(judge(verifier, &goal()).await.unwrap_err().kind(), ErrorKind::Invalid);
}
