//! Success against task length, as SVG.

const STROKES: [(&str, &str); 6] = [
    ("#777777", "none"),
    ("#e69f00", "none"),
    ("#009e73", "none"),
    ("#0072b2", "none"),
    ("#56b4e9", "7 5"),
    ("#d55e00", "7 5"),
];

pub(super) fn draw(lengths: &[usize], lines: &[(&str, Vec<f64>)]) -> String {
    let longest = lengths.last().map_or(1.0, |it| (*it as f64).ln());
    let x = |length: usize| 60.0 + (length as f64).ln() / longest * 460.0;
    let y = |percent: f64| 300.0 - percent * 2.5;
    let mut parts = vec![
        "<rect width='740' height='350' fill='white'/>".to_owned(),
        "<text x='20' y='26' font-weight='bold'>Simulation, with no model: tasks solved</text>"
            .to_owned(),
        "<text x='290' y='340' text-anchor='middle'>Steps in the task</text>".to_owned(),
    ];
    parts.extend([0.0, 25.0, 50.0, 75.0, 100.0].map(|percent| {
        let y = y(percent);
        format!("<path d='M60 {y}h460' stroke='#ddd'/><text x='52' y='{y}' dy='4' text-anchor='end'>{percent}%</text>")
    }));
    parts.extend(
        lengths
            .iter()
            .map(|it| format!("<text x='{:.0}' y='320' text-anchor='middle'>{it}</text>", x(*it))),
    );
    for (row, ((name, rates), (colour, dashes))) in lines.iter().zip(STROKES).enumerate() {
        let points = lengths
            .iter()
            .zip(rates)
            .map(|(length, rate)| format!("{:.0},{:.1} ", x(*length), y(*rate)));
        let (points, top) = (String::from_iter(points), 56 + row * 24);
        parts.push(format!(
            "<path d='M{points}M545 {top}h26' fill='none' stroke='{colour}' stroke-width='2' \
             stroke-dasharray='{dashes}'/><text x='580' y='{top}' dy='4'>{name}</text>"
        ));
    }
    let head = "xmlns='http://www.w3.org/2000/svg' viewBox='0 0 740 350' font-family='sans-serif' font-size='13'";
    format!("<svg {head}>\n{}\n</svg>\n", parts.join("\n"))
}
