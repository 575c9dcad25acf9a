//! Reads `go test`.

use super::Reading;
use autobots_core::text::pattern;

/// Without `-v`, Go names no passing test, so each passing package counts as one.
pub fn test(lines: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let mut failing = Vec::new();
    let mut verbose = false;
    let mut crashed = false;
    for line in lines {
        if let Some(found) = pattern!(r"^ *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$").captures(line)
        {
            reading.count(&found[1].to_lowercase(), "1");
            verbose = true;
            if &found[1] == "FAIL" {
                failing.push(found[2].to_owned());
            }
        } else if line.starts_with("panic: ") || line.starts_with("fatal error: ") {
            crashed = true;
        } else if let Some(found) = pattern!(r"^(ok  |FAIL|\?   )\t(\S+)\s(.*)$").captures(line) {
            reading.seen = true;
            match &found[1] {
                "FAIL" => reading.broken |= crashed || failing.is_empty(),
                "ok  " if !verbose && !found[3].contains("[no tests to run]") => {
                    reading.count("pass", "1");
                }
                _ => {}
            }
            let named = failing
                .drain(..)
                .map(|test| format!("{} {test}", &found[2]));
            reading.names.extend(named);
            (verbose, crashed) = (false, false);
        }
    }
    reading
}
