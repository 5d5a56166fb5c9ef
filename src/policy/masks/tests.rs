use std::path::Path;

use fastrand::Rng;

use super::{Content, Mask, mask};

fn of(name: &str, bytes: &[u8]) -> Option<Mask> {
    mask(&Path::new("/project").join(name), &Content::Bytes(bytes.to_vec()))
}

/// The text without `«` and `»`, and for each byte whether it was between them.
fn unmark(marked: &str) -> (String, Vec<bool>) {
    let parts = marked.split(['«', '»']);
    let secret = parts.clone().enumerate().flat_map(|(at, part)| vec![at % 2 == 1; part.len()]);
    (parts.collect(), secret.collect())
}

/// Just what is marked is replaced, in each encoding.
#[track_caller]
fn masks(name: &str, marked: &str) {
    let (text, is_secret) = unmark(marked);
    let copy = match of(name, text.as_bytes()) {
        Some(Mask::Copy(copy)) => String::from_utf8(copy).unwrap(),
        None => text.clone(),
        Some(Mask::Hidden) => panic!("{name} is hidden:\n{marked}"),
    };
    assert_eq!(copy.len(), text.len());
    for ((old, new), is_secret) in text.bytes().zip(copy.bytes()).zip(is_secret) {
        let is_right = if is_secret { b"masked1 \r\n".contains(&new) } else { old == new };
        assert!(is_right, "{name}:\n{marked}\ngave\n{copy}");
    }
    if text.is_ascii() && copy != text {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let wide =
                |it: &str| Vec::from_iter(format!("\u{feff}{it}").encode_utf16().flat_map(unit));
            assert_eq!(of(name, &wide(&text)), Some(Mask::Copy(wide(&copy))));
        }
    }
}

fn token() -> String {
    format!("ghp_{}", "Zq7Xw9".repeat(6))
}

#[test]
fn only_what_is_plainly_harmless_stays() {
    for text in [
        "PORT=3000\nDEBUG=true\nNODE_ENV=development\nEMPTY=\nAPI_KEY=\nREGION=us-east-1",
        "\u{feff}export A=on\nURL=https://api.example.test:8443/v1/items?page=2\nTOKEN_TTL=30",
        "DB=postgres://app:«p@ss/w»@db.test:5432/shop?sslmode=require&password=«pw»",
        "HOOK=https://hooks.test/services/«T0A1B2C3D4»/x",
        "DSN=https://«9f8e7d6c5b4a39281706»@o1.test/42",
        "PASSWORD=«hunter» # «the» «old» «one»\nPIN=«1234»\nID=«5f3a9c1e77»\nB=${A}",
        "KEY=\"«one\ntwo»\"\nNEXT=1\nSECRET='«a#b»' # «note»\nPASS = «x y»\nTOKEN: «zzz»",
        "# «OLD»_«KEY»=«hunter»\n# «was» «8f7e6d5c4b3a2918»\nPASSED_THROUGH\nunset FOO",
        "SECRET=«pässwörd»\nPASS=«'it'\\''s'»",
    ] {
        masks(".env", text);
    }
    masks(".npmrc", "save-exact=true\n@a:registry=https://r.test/\n//r.test/:_authToken=«zzz»\n");
    masks(".npmrc", "//r.test/:_authToken=${NPM_TOKEN}\n");
    masks(".pypirc", "[distutils]\nindex-servers =\n  pypi\n[pypi]\npassword: «z #y»\n  «zz»\n");
    masks(
        "credentials.json",
        r#"{"port": 1, "pin": «4242», "tokens": ["«z»"], /* «c» */ "a": {"b": null},}"#,
    );
    masks("secrets.toml", "at = 1979-05-27T07:32:00Z\n[db]\npass = '''«z\nz»'''\nn = [1, 2]\n");
    masks(
        "secrets.yaml",
        "é: 1\nkey: |\n  «zz\n  zz»\npass: '«z''z»' # «c»\ntoken: «z»\nnone:\nb: {pw: \"«z»\"}\n",
    );
}

#[test]
fn a_continued_value_is_no_key() {
    masks(
        ".pypirc",
        "[a]\npassword =\n  «Canary99:xy»\n  «QUJDcanary==»\n  «[zz]»\nusername = me\n",
    );
    masks(".pypirc", "[a]\n  username = me\n  password:«zz=y»\nadmin:«hunter22»\n");
}

#[test]
fn comments_go_unless_the_whole_file_is_harmless() {
    for text in [
        "# «DB»_«PASS»: «Canary99x»",
        "# «root» «password» «is» «swordfish»",
        "X=1 # «old»: «hunter»",
        "# «DB»_«PASSWORD»=\"«correct» «horse» «bättery»\"",
        "DB_PASS=«pa55» #«word»",
        "DB_PASS= # «swordfish»",
        "# Settings for the tests (all of them).\nPORT=3000 # the usual one\nAPI_KEY=\n",
    ] {
        masks(".env.test", text);
    }
    masks(".npmrc", "; _«password» = \"«two» «words»\"\n");
    masks(".npmrc", "; Hoist nothing\nsave-exact=true\n");
}

#[test]
fn logins_under_any_key_and_in_addresses_go() {
    for text in [
        "MYSQL_DSN=«root:hunter22@db/shop»\nORACLE=«scott/tiger@orcl»\nADMIN=«admin:hunter22»",
        "CURL_AUTH_USER=«bob:hunter22»\nOPTS=«--password hunter22»\nREDIS=«redis-cli -a hunter22»",
        "SMTP=«abcd efgh ijkl mnop»\nDB_PSWD=«hunter22»\nSECRET_KEY_USER=«hunter22»",
        "DB=«mysql://root:pw 1@h/d»\nDB_PASSWORD2=«$ECRET_PW»\nDB_PASS=«basic»\nPW2=«zz»",
        "SECRET_URL=https://ntfy.test/«my-private-topic»\nMQ=amqp://«hunter2»@mq",
        "A=https://«abcdefabcdef»@o1.sentry.test/1\nB=https://a.test/?k=«hunter22»",
        "A=pg://h/d?password=«zz&yy=x»&sslmode=require\nB=jdbc:sqlserver://h;password=«zz;yy»",
        "A=pg://«h:1/d?password=zz@yy»",
    ] {
        masks(".env", text);
    }
    masks(".npmrc", "registry=https://npm.fury.test/«abcdefghij»/me/\n");
    masks(".mcp.json", r#"{"DB_PASS":"«zz»","STRIPE_KEY":"«zz»","u":"https://a.test/?key=«zz»"}"#);
    masks(
        ".bundle/config",
        "---\nBUNDLE_PATH: \"vendor\"\nBUNDLE_BUILD__PG: \"-x\"\nBUNDLE_GEMS__TEST: \"«me:zz»\"\n",
    );
    masks("gradle.properties", "org.gradle.parallel=true\nrepoPassword=«zz»\ngpr.key=«zz»\n");
    masks("a.pom.lastUpdated", "#NOTE\nhttps\\://me\\:«zz»@r.test/.lastUpdated=1\n");
    masks("resolver-status.properties", "a.xml.error=from (https\\://me\\:«zz»@r.test/)\n");
    masks(".mcp.json", r#"{"PROXY": "https://a.test/x,https://me:«zz»@b.test"}"#);
    masks("direct_url.json", r#"{"url": "https://me:«zz»@git.test/a"}"#);
    masks("db/a/FETCH_HEAD", "0a1b\t\tbranch 'main' of https://me:«zz»@git.test/a\n");
}

#[test]
fn a_mask_keeps_types_anchors_and_harmless_settings() {
    let number = of(".env", b"MAX_UPLOAD=10485760");
    assert_eq!(number, Some(Mask::Copy(b"MAX_UPLOAD=11111111".to_vec())));
    masks(".env", "CORS=[\"http://localhost:3000\"]\nKEYS='[\"«zz»\"]'\nU={\"bob\": \"«zz»\"}");
    masks(".env", "SESSION_COOKIE_SAMESITE=lax\nSIGNUP_URL=/x\nCACHE_KEY_PREFIX=app\nH=db:5432");
    masks(".env", "JWT_ISSUER=myapp\nCOUNTRY_CODE=US\nAUTH_URL=http://localhost:3000/api/auth");
    masks("secrets.yaml", "a: &x «hunter22»\nb: *x\nkey2: &k \"«x»\"\npass: !!str «zz»\n");
    masks("secrets.yaml", "dev: &development01\n  k: v\nt:\n  <<: *development01\n");
    masks("secrets.yaml", "a: &x !!binary |\n  «zz\n  zz»\nb: &y # «c»\n  '«z»'\n");
    masks("secrets.toml", "password = \"\"\"«zz\"»\"\"\"\n");
    let token = token();
    masks("config.yaml", &format!("t: «{token}»\npassword: &pw «hunter22»\nb: *pw\n"));
    masks(
        "package.json",
        &format!(r#"{{"scripts": {{"auth": "node a.js"}}, "token": "«zz»", "d": "«{token}»"}}"#),
    );
}

#[test]
fn other_files_lose_only_tokens_keys_and_logins() {
    let (token, line) = (token(), "Zq7Xw9+/".repeat(8));
    masks(
        ".git/config",
        "[remote \"o\"]\n\turl = https://me:«zz»@git.test/a.git\n[user]\n\tsigningkey = AB12CD34EF56\n",
    );
    masks(
        ".git/config",
        "[remote \"o\"]\n\turl = ssh://git@git.test/a.git\n[alias]\n\tl = \"!f() { a; \\\n b; }; f\"\n",
    );
    masks(
        ".mcp.json",
        r#"{"args": ["-y", "--api-key", "«zz»"], "env": {"A_TOKEN": "«zz»", "B_TOKEN": "${B}"}}"#,
    );
    masks("terraform.tfvars", "region = \"eu-1\"\ndb_password = \"«zz»\"\n");
    masks(
        "config.json",
        &format!(r#"{{"a": "«{token}»", "id": "5f3a9c1e77aa", "secret": "«zz»"}}"#),
    );
    masks("compose.yaml", "db: postgres://postgres:postgres@db/app\npassword: example\n");
    masks("notes.txt", "AKIAIOSFODNN7EXAMPLE, -----BEGIN PRIVATE KEY----- and task-runner");
    masks("main.py", &token);
    for name in ["deploy_key", "id_rsa.bak", "AuthKey_X.p8"] {
        masks(
            name,
            &format!("-----BEGIN PRIVATE KEY-----\n«{line}»\n«Zq»==\n-----END PRIVATE KEY-----\n"),
        );
    }
    masks(
        "a.json",
        &format!(
            r#"{{"k": "-----BEGIN PRIVATE KEY-----\n«{line}»\n-----END PRIVATE KEY-----\n"}}"#
        ),
    );
}

#[test]
fn what_is_uncertain_is_hidden() {
    let cut_key = format!("-----BEGIN PRIVATE KEY-----\n{}\n", "Zq7X".repeat(16));
    for (name, text) in [
        (".env", "hunter"),
        (".env.secret", "Y2FuYXJ5cHc=\n"),
        (".env.secret", "MFRGGZDF====\n"),
        (".env.pw", "admin:hunter22\n"),
        ("secrets.yaml", "password: !hunter22\n"),
        (".env", "A=\"open\nB=1\n"),
        (".env", "A=one\\\nB=two\n"),
        (".env", "Zq7Xw9Zq7Xw9Zq7Xw9Zq7Xw9==\n"),
        (".env", "A\0=\0b\0"),
        ("secrets.json", "{\"a\": hunter}"),
        ("secrets.yaml", "a: [b"),
        ("secrets.yaml", "hunter"),
        ("deploy_key", &cut_key),
    ] {
        assert_eq!(of(name, text.as_bytes()), Some(Mask::Hidden), "{name}: {text}");
    }
}

/// A file of random settings, with its secrets marked.
fn settings(rng: &mut Rng, name: &str) -> String {
    let mut lines = Vec::new();
    for number in 0..rng.usize(1..8) {
        let random: String = (0..rng.usize(6..30)).map(|_| rng.alphanumeric()).collect();
        let (key, value) = match rng.u8(..5) {
            0 => ("port", rng.u16(..).to_string()),
            1 => ("stage", "production".to_owned()),
            2 => ("password", format!("«Z{random}»")),
            3 => ("value", format!("«Z9z9{random}»")),
            _ => ("url", format!("https://me:«Z{random}»@db.test/app")),
        };
        let (key, gap) = (format!("n{number}_{key}"), *rng.choice(&["", " ", "  "]).unwrap());
        let quote = *rng.choice(&["\"", "'", ""]).unwrap();
        let note = *rng.choice(&["", " # a note", "  "]).unwrap();
        lines.push(match name {
            ".env" => {
                format!("{}{key}={quote}{value}{quote}{note}", ["", "export "][rng.usize(..2)])
            }
            ".npmrc" => format!("{key}{gap}={gap}{quote}{value}{quote}"),
            "secrets.toml" => format!("{gap}{key}{gap}={gap}\"{value}\"{note}"),
            "secrets.yaml" => format!("{key}: {gap}{quote}{value}{quote}{note}"),
            _ => format!("{gap}\"{key}\"{gap}:{gap}[\"{value}\"],"),
        });
    }
    if lines.iter().any(|it| it.contains('«')) {
        lines.iter_mut().for_each(|it| *it = it.replace("# a note", "# «a» «note»"));
    }
    let text = lines.join(["\n", "\r\n", "\n\n"][rng.usize(..3)]);
    if name.ends_with("json") { format!("{{{}}}", text.trim_end_matches(',')) } else { text }
}

const NAMES: [&str; 5] = [".env", ".npmrc", "secrets.toml", "secrets.yaml", "secrets.json"];

#[test]
fn a_mask_changes_its_secrets_and_no_other_byte() {
    let rng = &mut Rng::with_seed(17);
    for name in NAMES.repeat(100) {
        let marked = settings(rng, name);
        masks(name, &marked);
        // It still parses, and has nothing more to give up.
        let Some(Mask::Copy(copy)) = of(name, unmark(&marked).0.as_bytes()) else { continue };
        assert_eq!(of(name, &copy), None, "{marked}");
        let text = str::from_utf8(&copy).unwrap();
        assert!(
            !name.ends_with("json")
                || miniserde::json::from_str::<miniserde::json::Value>(text).is_ok()
        );
    }
}

#[test]
fn a_damaged_file_gives_no_token_away() {
    let (rng, token) = (&mut Rng::with_seed(5), token());
    for name in NAMES.repeat(400) {
        let mut bytes = unmark(&settings(rng, name)).0.into_bytes();
        for _ in 0..rng.usize(..5) {
            let mark = *rng.choice(b"\"'`\\#=:[]{}|>&*!?-@/ \n\r\t\xff").unwrap();
            bytes.insert(rng.usize(..=bytes.len()), mark);
        }
        let at = rng.usize(..=bytes.len());
        bytes.splice(at..at, format!(" {token} ").into_bytes());
        bytes.truncate(rng.usize(at + token.len() + 1..=bytes.len()));
        for name in [name, &format!("a{}.bak", name.trim_start_matches("secrets"))] {
            match of(name, &bytes).expect("a token is a secret") {
                Mask::Copy(copy) => assert!(!String::from_utf8_lossy(&copy).contains(&token[4..])),
                Mask::Hidden => {}
            }
        }
    }
}
