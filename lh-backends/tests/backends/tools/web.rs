use std::sync::{Arc, Mutex};
use std::time::Duration;

use lh_backends::tools::ViewImage;
use lh_backends::tools::web::*;
use lh_core::ToolErrorKind::*;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;

/// A server that gives one response. With `then`, it repeats those bytes for ever, after each pause.
struct Page {
    host: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Page {
    async fn serve(head: &str, body: &[u8], then: Option<(usize, Duration)>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let page = Self { host: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let response =
            [format!("HTTP/1.1 {head}\r\nconnection: close\r\n\r\n").as_bytes(), body].concat();
        let heads = page.heads.clone();
        tokio::spawn(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                let mut head = Vec::with_capacity(4096);
                socket.read_buf(&mut head).await.unwrap();
                heads.lock().unwrap().push(String::from_utf8(head).unwrap());
                let _ = socket.write_all(&response).await;
                while let Some((bytes, pause)) = then
                    && socket.write_all(&vec![b'x'; bytes]).await.is_ok()
                {
                    tokio::time::sleep(pause).await;
                }
            }
        });
        page
    }

    async fn of(kind: &str, body: impl AsRef<[u8]>) -> Self {
        Self::serve(&format!("200 OK\r\ncontent-type: {kind}"), body.as_ref(), None).await
    }

    fn url(&self) -> String {
        format!("http://{}/a/page", self.host)
    }

    fn access(&self) -> WebAccess {
        WebAccess::new().allowing(&self.host)
    }

    async fn fetch(&self, access: WebAccess) -> Answer {
        Site::new().call(Fetch::new(access), json!({ "url": self.url() })).await
    }
}

#[tokio::test]
async fn a_page_becomes_markdown_with_whole_links_and_no_scripts() {
    let html = r#"<h1>Roses</h1><script>evil()</script><p>See <a href="../b">this</a> <img src="r.png" alt="red">"#;
    let page = Page::of("text/html", html).await;
    let host = &page.host;
    assert_eq!(
        page.fetch(page.access()).await.unwrap(),
        format!(
            "{}\n\n# Roses\n\nSee [this](http://{host}/b) ![red](http://{host}/a/r.png)",
            page.url()
        )
    );
}

#[tokio::test]
async fn a_page_is_read_in_the_encoding_that_its_header_or_its_markup_names() {
    let body = b"<meta charset=\"gbk\"><p>\xbb\xa8\xd3\xef";
    for page in
        [Page::of("text/html", body).await, Page::of("text/plain; charset=GBK", &body[23..]).await]
    {
        assert!(page.fetch(page.access()).await.unwrap().ends_with("\n花语"));
    }
}

#[tokio::test]
async fn a_private_address_is_refused_unless_allowed_and_so_is_a_redirect_to_one() {
    let inner = Page::of("text/plain", "inside").await;
    let outer = Page::serve(&format!("302 Found\r\nlocation: {}", inner.url()), b"", None).await;
    assert_eq!(kind(inner.fetch(WebAccess::new()).await), Denied);
    assert_eq!(kind(outer.fetch(outer.access()).await), Denied);
    let port = inner.host.rsplit(':').next().unwrap();
    for host in ["localhost", "2130706433", "0x7f.1"] {
        let url = json!({ "url": format!("http://{host}:{port}/") });
        assert_eq!(kind(Site::new().call(Fetch::new(WebAccess::new()), url).await), Denied);
    }
    assert!(inner.heads.lock().unwrap().is_empty());
    assert!(outer.fetch(outer.access().allowing(&inner.host)).await.unwrap().ends_with("inside"));
}

#[test]
fn reserved_ranges_are_not_public_in_any_spelling() {
    let private = "0.0.0.0 10.1.1.1 100.64.0.1 127.9.9.9 169.254.1.1 172.31.0.1 192.168.0.1 \
        224.0.0.1 255.255.255.255 :: ::1 fd00::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::";
    for (addresses, expected) in [(private, false), ("172.32.0.1 ::ffff:11.0.0.1 2a00::1", true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
        }
    }
}

#[tokio::test]
async fn a_page_that_never_ends_or_makes_no_sense_is_an_error() {
    let flood = Page::serve("200 OK", b"", Some((1 << 20, Duration::ZERO))).await;
    assert!(message(flood.fetch(flood.access()).await).contains("larger than the limit"));
    let drip = Page::serve("200 OK", b"", Some((1, Duration::from_millis(10)))).await;
    assert_eq!(
        kind(drip.fetch(drip.access().with_timeout(Duration::from_millis(200))).await),
        Timeout
    );
    for (page, cause) in [
        (Page::serve("302 Found\r\nlocation: /again", b"", None).await, "redirects more than"),
        (Page::serve("302 Found\r\nlocation: file:///tmp", b"", None).await, "not on the web"),
        (Page::serve("404 Not Found", b"", None).await, "404"),
        (Page::of("application/pdf", "%PDF-").await, "not a page"),
        (Page::of("text/html", "<div>".repeat(100_000)).await, "nest too deeply"),
        (Page::of("text/html", "<span><div></span>".repeat(100_000)).await, "nest too deeply"),
    ] {
        let message = message(page.fetch(page.access()).await);
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn a_download_arrives_whole_or_not_at_all_and_only_inside_the_workspace() {
    let (site, page) = (Site::new(), Page::of("image/gif", "GIF89a-;").await);
    let to = |path| json!({ "url": page.url(), "path": path });
    site.put("kept", "old");
    let small = Download::new(page.access()).with_max_bytes(7);
    assert!(message(site.call(small, to("kept")).await).contains("limit of 7 bytes"));
    assert_eq!(kind(site.call(Download::new(page.access()), to("../outside/a")).await), Denied);
    site.call(Download::new(page.access()), to("pictures/a")).await.unwrap();
    assert_eq!([site.read("kept"), site.read("pictures/a")], ["old", "GIF89a-;"]);

    let cx = ToolContext::new(site.fixture.call(Role::Auditor));
    let seen = ViewImage::new().call(json!({ "path": "pictures/a" }), &cx).await.unwrap();
    let image = lh_core::Image::new("image/gif", &b"GIF89a-;"[..]);
    assert_eq!(seen.into_parts().pop(), Some(lh_core::Part::Image(image)));
    assert!(
        message(site.call(ViewImage::new(), json!({ "path": "kept" })).await)
            .contains("not a whole")
    );
}

#[tokio::test]
async fn both_engines_give_titles_addresses_and_snippets() {
    let (site, query) = (Site::new(), json!({ "query": "red & white" }));
    let hit = |key: &str| json!([{ "title": "Rose", "url": "u", key: "Love" }, { "no": "url" }]);
    let searxng =
        Page::of("application/json", json!({ "results": hit("content") }).to_string()).await;
    let brave = json!({ "web": { "results": hit("description") } }).to_string();
    let brave = Page::of("application/json", brave).await;
    let url = |page: &Page| format!("http://{}/", page.host);
    let found =
        site.call(WebSearch::new(Searxng::new(&url(&searxng)).unwrap()), query.clone()).await;
    assert_eq!(found.unwrap(), "Rose\nu\nLove\n\n");
    let found =
        site.call(WebSearch::new(Brave::at(&url(&brave), "dummy").unwrap()), query.clone()).await;
    assert_eq!(found.unwrap(), "Rose\nu\nLove\n\n");
    assert!(
        searxng.heads.lock().unwrap()[0].starts_with("GET /search?format=json&q=red+%26+white ")
    );
    assert!(brave.heads.lock().unwrap()[0].contains("x-subscription-token: dummy"));

    let closed = Page::serve("403 Forbidden", b"", None).await;
    let error = site.call(WebSearch::new(Searxng::new(&url(&closed)).unwrap()), query).await;
    assert!(error.unwrap_err().hint().unwrap().contains("search.formats"));
}

#[tokio::test]
async fn code_and_tables_without_headers_keep_their_shape() {
    let table = "<table><tr><td>a</td><td>b</td></tr><tr><td>1</td><td>2</td></tr></table>";
    let page = Page::of("text/html", format!("<pre><code>f[i](x)</code></pre>{table}")).await;
    let text = page.fetch(page.access()).await.unwrap();
    assert!(text.contains("f[i](x)") && text.ends_with("| 1 | 2 |"), "{text}");
}
