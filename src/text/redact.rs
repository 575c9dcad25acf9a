//! Takes secrets out of text before it is written down.

pub struct Redactor;
