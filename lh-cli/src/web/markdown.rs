use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};

/// Renders an agent's Markdown. Its HTML stays text, a picture becomes its description, and a link
/// stays one only if it leads to the web.
pub(super) fn render(text: &str) -> String {
    let mut links = Vec::new();
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(text, options).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::Image { .. }) | Event::End(TagEnd::Image) => None,
        Event::Start(Tag::Link { ref dest_url, .. }) => {
            let is_web = ["http://", "https://"].iter().any(|it| dest_url.starts_with(it));
            links.push(is_web);
            is_web.then_some(event)
        }
        Event::End(TagEnd::Link) => links.pop()?.then_some(event),
        event => Some(event),
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    rendered
}
