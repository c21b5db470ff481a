//! Columns that are lined up with spaces, as instruments print them.

/// The same lines, with a tab for each run of spaces outside quotes. A comment stays one cell.
pub fn with_tabs(text: &str) -> String {
    let mut tabbed = String::with_capacity(text.len());
    for line in text.split_inclusive(['\n', '\r']) {
        let content = line.trim_end_matches(['\n', '\r']);
        if content.trim_start().starts_with('#') {
            tabbed += &content.trim().replace('\t', " ");
        } else {
            let (mut is_quoted, mut is_gap) = (false, false);
            for character in content.trim().chars() {
                let was_gap =
                    std::mem::replace(&mut is_gap, !is_quoted && matches!(character, ' ' | '\t'));
                is_quoted ^= character == '"';
                tabbed.extend(if is_gap { (!was_gap).then_some('\t') } else { Some(character) });
            }
        }
        tabbed += &line[content.len()..];
    }
    tabbed
}
