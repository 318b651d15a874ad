//! Spreadsheets.

use std::io::Cursor;

use calamine::{Data, Reader, Xlsx};

use super::{DocumentError, check_size};

/// A row for each line, led by its number. Cells are read one by one, as a sheet with two cells
/// far apart would fill the memory as a grid.
pub(super) fn xlsx(bytes: &[u8]) -> Result<String, DocumentError> {
    let mut book = Xlsx::new(Cursor::new(bytes))?;
    let mut text = String::new();
    for name in book.sheet_names() {
        text += &format!("\n\n## Sheet {name}");
        let mut cells = match book.worksheet_cells_reader(&name) {
            Err(calamine::XlsxError::NotAWorksheet(_)) => continue,
            cells => cells?,
        };
        let mut last_row = None;
        let mut columns = 0;
        while let Some(cell) = cells.next_cell_with_formula()? {
            let value = match (Data::from(cell.value), cell.formula) {
                // A program that does not calculate saves a formula with no value.
                (Data::Empty, Some(formula)) => format!("={formula}"),
                (Data::Empty, None) => continue,
                (Data::DateTime(time), _) if time.is_datetime() => match time.as_datetime() {
                    // Less than a day is a time with no date.
                    Some(moment) if time.as_f64() < 1.0 => moment.time().to_string(),
                    Some(moment) => moment.to_string(),
                    None => time.to_string(),
                },
                (value, _) => value.to_string().replace('\n', " "),
            };
            let (row, column) = cell.pos;
            if last_row.replace(row) != Some(row) {
                text += &format!("\n{}:", u64::from(row) + 1);
                columns = 0;
            }
            let gap = column.saturating_sub(columns).min(u16::MAX.into());
            text += &format!("{} {value}", " |".repeat(gap as usize));
            columns = column;
            check_size(&text)?;
        }
    }
    Ok(text.trim_start().to_owned())
}

/// CSV is its own best text. Excel writes it as UTF-8, UTF-16 or Windows-1252.
pub(super) fn plain(bytes: &[u8]) -> Result<String, DocumentError> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = match is_malformed && encoding == encoding_rs::UTF_8 {
        true => {
            let guess = encoding_rs::WINDOWS_1252.decode(bytes).0;
            format!("[not UTF-8, so read as Windows-1252: if it is garbled, use iconv]\n{guess}")
        }
        false => text.into_owned(),
    };
    if text.contains('\0') {
        return Err(DocumentError::Corrupt("it is not text".into()));
    }
    check_size(&text).map(|()| text)
}
