//! The nginx that the proxy benchmark fetches from.

use std::fs;
use std::process::{Child, Stdio};

use super::peers::SERVER;
use super::stage::{Launcher, Stage};
use crate::Result;

/// The size of the download.
pub const MEBIBYTES: u32 = 256;

const SET_UP: &str = r#"
project=$PWD && cd "$1"
truncate -s "$2M" big && touch small && cat big > /dev/null && mkdir none
certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "$@"; }
certify -subj /CN=root -keyout root.key -out "$project/root.crt"
certify -subj /CN=server -keyout server.key -out server.crt -CA "$project/root.crt" -CAkey root.key \
    -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:whole.test,DNS:opened.test
"#;

const CONFIG: &str = "
daemon off; master_process off; user root; pid nginx.pid;
events {}
http {
    access_log off; ssl_protocols TLSv1.3;
    client_body_temp_path none; proxy_temp_path none; fastcgi_temp_path none;
    uwsgi_temp_path none; scgi_temp_path none;
    ssl_certificate server.crt; ssl_certificate_key server.key;
    server {
        listen SERVER; listen 127.0.0.1:80; listen 127.0.0.1:443 ssl; root .; sendfile on;
    }
}
";

/// Dropping this ends it.
pub struct Server(Child);

impl Server {
    pub fn start(stage: &Stage) -> Result<Self> {
        let folder = stage.path("server");
        fs::create_dir(&folder)?;
        stage.shell(Launcher::Bare, &format!("set -- {folder:?} {MEBIBYTES}{SET_UP}"))?;
        fs::write(folder.join("nginx.conf"), CONFIG.replace("SERVER", SERVER))?;
        let mut nginx = stage.command(Launcher::Bare, "nginx");
        nginx.env("PATH", "/usr/sbin:/usr/bin").stdout(Stdio::null());
        nginx.args(["-c", "nginx.conf", "-e", "stderr", "-p"]).arg(folder);
        let server = Self(nginx.spawn().map_err(|why| format!("cannot start nginx: {why}"))?);
        stage.shell(Launcher::Bare, "curl -sSf --retry 4 --retry-connrefused whole.test/small")?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
