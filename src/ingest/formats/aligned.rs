//! Text in which spaces set the cells apart, as instruments print it and people type it.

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

/// The text without the spaces before opening quotes, as in `1, "Lee, Ann"`. None if it starts with no such cell.
pub fn without_padded_quotes(text: &str, delimiter: char) -> Option<String> {
    let unpad = |text: &str| {
        let (mut unpadded, mut is_quoted) = (String::with_capacity(text.len()), false);
        for piece in text.split_inclusive('"') {
            let before = piece.strip_suffix('"').unwrap_or(piece).trim_end_matches(' ');
            match !is_quoted && piece.ends_with('"') && before.ends_with(delimiter) {
                true => unpadded.extend([before, "\""]),
                false => unpadded.push_str(piece),
            }
            is_quoted = !is_quoted;
        }
        unpadded
    };
    let start = &text[..text.floor_char_boundary(1 << 16)];
    (start.contains(" \"") && unpad(start).len() < start.len()).then(|| unpad(text))
}
