//! The one MongoDB command that a throw-away server needs, in the server's wire format.

const OP_MSG: u32 = 2013;
const STRING: u8 = 2;
const ARRAY: u8 = 4;

/// The message that creates a user. The user has no roles, which a server that asks for no login does not look at.
pub fn create_user(user: &str, password: &str, database: &str) -> Vec<u8> {
    let fields = [
        string("createUser", user),
        string("pwd", password),
        field(ARRAY, "roles", &document(&[])),
        string("$db", database),
    ];
    // The request's id, the id that it answers, its kind, and its flags.
    let header = [1, 0, OP_MSG, 0].map(u32::to_le_bytes).concat();
    sized(&[header, vec![0], document(&fields.concat())].concat())
}

fn string(name: &str, text: &str) -> Vec<u8> {
    let length = (text.len() as u32 + 1).to_le_bytes();
    field(STRING, name, &[&length, text.as_bytes(), &[0]].concat())
}

fn field(kind: u8, name: &str, value: &[u8]) -> Vec<u8> {
    [&[kind], name.as_bytes(), &[0], value].concat()
}

fn document(fields: &[u8]) -> Vec<u8> {
    sized(&[fields, &[0]].concat())
}

/// `bytes`, after a length that counts itself.
fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32 + 4).to_le_bytes(), bytes].concat()
}
