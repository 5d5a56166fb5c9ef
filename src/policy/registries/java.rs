//! Maven's and Gradle's settings, and how their copies in the jail are told.

use super::Learner;
use super::settings::{Settings, entries, holds_secret};
use super::url::{Url, without_logins};
use crate::error::Result;

/// The id of the user's local repository, which the jail's Maven takes for a remote one.
const FETCHED: &str = "skilljail-fetched";

impl Learner<'_> {
    /// Only mirrors and repositories are passed on: any other setting may hold a password.
    pub(super) fn maven(&mut self, settings: &Settings) -> Result<()> {
        let xml = plain_xml(settings, &self.context.home.to_string_lossy());
        // Maven looks for `.m2` in Java's own idea of HOME.
        self.set(
            "MAVEN_OPTS",
            format!("-Duser.home={} -Daether.offline.protocols=file", self.own("")),
        );
        self.set("MAVEN_USER_HOME", self.own(".m2"));
        self.folder.push(".m2");
        let users = self.users("MAVEN_USER_HOME", ".m2");
        if self.share(&users) {
            self.link(&users, &settings.tool.links);
        }

        let [mut mirrors, mut servers, mut repositories] = <[String; 3]>::default();
        let local = elements(&xml, "localRepository").next();
        let local = local.map_or(self.context.home.join(".m2/repository"), Into::into);
        if self.read(&local, false) {
            let path = local.to_string_lossy().replace('%', "%25").replace(' ', "%20");
            let place =
                format!("<id>{FETCHED}</id><url>file://{}</url>", path.replace('&', "&amp;"));
            // It is its own mirror, or a mirror of `*` would take its place. It keeps no checksums.
            mirrors += &format!("<mirror>{place}<mirrorOf>{FETCHED}</mirrorOf></mirror>\n");
            let policy =
                "<checksumPolicy>ignore</checksumPolicy><updatePolicy>always</updatePolicy>";
            repositories += &format!(
                "<repository>{place}<releases>{policy}</releases><snapshots>{policy}</snapshots></repository>\n"
            );
        }
        let mut has_central = false;
        for mirror in elements(&xml, "mirror") {
            let of = text(mirror, "mirrorOf");
            let place = if text(mirror, "blocked") == "true" {
                let url = without_logins(text(mirror, "url"));
                format!("<id>{}</id><url>{url}</url><blocked>true</blocked>", text(mirror, "id"))
            } else {
                has_central |=
                    of.split(',').any(|it| ["*", "external:*", "central"].contains(&it.trim()));
                self.repository(mirror, &xml, &mut servers)?
            };
            mirrors += &format!("<mirror>{place}<mirrorOf>{of}</mirrorOf></mirror>\n");
        }
        let is_active = |profile: &&str| {
            text(profile, "activeByDefault") == "true"
                || elements(&xml, "activeProfile")
                    .any(|id| elements(profile, "id").any(|it| it == id))
        };
        let mut ids = Vec::new();
        for profile in elements(&xml, "profile").filter(is_active) {
            for found in
                elements(profile, "repository").chain(elements(profile, "pluginRepository"))
            {
                if !ids.contains(&text(found, "id")) && Url::parse(text(found, "url")).is_some() {
                    ids.push(text(found, "id"));
                    let place = self.repository(found, &xml, &mut servers)?;
                    repositories += &format!("<repository>{place}</repository>\n");
                }
            }
        }
        let plugins = repositories.replace("repository>", "pluginRepository>");
        self.write("settings.xml", format!(
            "<settings>\n<mirrors>\n{mirrors}</mirrors>\n<servers>\n{servers}</servers>\n\
             <profiles><profile><id>skilljail</id>\n<repositories>\n{repositories}</repositories>\n\
             <pluginRepositories>\n{plugins}</pluginRepositories>\n</profile></profiles>\n\
             <activeProfiles><activeProfile>skilljail</activeProfile></activeProfiles>\n</settings>\n"
        ));
        if self.is_online && !has_central && !ids.contains(&"central") {
            let answer = settings.ask()?;
            entries(&answer).try_for_each(|(_, url)| self.allow(url).map(drop))?;
        }
        Ok(())
    }

    /// Allows a mirror or a repository, adds its login to `servers`, and returns its id and address.
    fn repository(&mut self, element: &str, xml: &str, servers: &mut String) -> Result<String> {
        let (id, url) = (text(element, "id"), self.allow(text(element, "url"))?);
        let server = elements(xml, "server").find(|server| text(server, "id") == id);
        // One in braces is encrypted, with a key that only Maven reads.
        let is_usable =
            |it: &&str| !matches!(text(it, "password").as_bytes(), [] | [b'{', .., b'}']);
        if let Some(server) = server.filter(is_usable) {
            let login = format!("{}:{}", text(server, "username"), text(server, "password"));
            if let Some(held) =
                self.hold(&url, "Maven's settings.xml", &unescape(&login), "skilljail:")?
            {
                let variable = format!("SKILLJAIL_MAVEN_LOGIN_{}", self.found.secrets.len());
                self.set(&variable, held.trim_start_matches("skilljail:").to_owned());
                *servers += &format!(
                    "<server><id>{id}</id><username>skilljail</username>\
                     <password>${{env.{variable}}}</password></server>\n"
                );
            }
        }
        Ok(format!("<id>{id}</id><url>{url}</url>"))
    }

    /// A build names its own repositories, so there is no registry to learn.
    pub(super) fn gradle(&mut self, settings: &Settings) -> Result<()> {
        let users = self.users("GRADLE_USER_HOME", ".gradle");
        self.set("GRADLE_USER_HOME", self.own(""));
        if self.share(&users) {
            self.link(&users, &settings.tool.links);
        }
        if self.has_fetched && users.join("caches/modules-2").is_dir() {
            self.set("GRADLE_RO_DEP_CACHE", users.join("caches").to_string_lossy().into_owned());
        }
        let kept = settings.entries().filter(|(_, key, _)| settings.tool.keeps(key));
        let kept = kept.map(|(_, key, value)| format!("{key}={}\n", without_logins(value)));
        let file: String =
            kept.filter(|line| !holds_secret(line) && !line.ends_with("\\\n")).collect();
        // A daemon would be ended with its jail, and the next build would look for it.
        self.write("gradle.properties", file + "org.gradle.daemon=false\n");
        Ok(())
    }
}

/// All files as one text, less their comments, and with the variables put in.
fn plain_xml(settings: &Settings, home: &str) -> String {
    let parts = settings.files.iter().flat_map(|(_, text)| text.split("-->"));
    let xml: String = parts.filter_map(|part| part.split("<!--").next()).collect();
    let escape = |value: &str| value.replace('&', "&amp;").replace('<', "&lt;");
    let put = |xml: String, (name, value): &(String, String)| {
        xml.replace(&format!("${{env.{name}}}"), &escape(value))
    };
    settings.vars.iter().fold(xml.replace("${user.home}", home), put)
}

/// What is in each element of this name. Those of Maven's settings have no attributes.
fn elements<'a>(xml: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let (start, end) = (format!("<{name}>"), format!("</{name}>"));
    let inner = xml.split(&start).skip(1).filter_map(|rest| Some(rest.split_once(&end)?.0.trim()));
    inner.collect::<Vec<_>>().into_iter()
}

fn text<'a>(xml: &'a str, name: &str) -> &'a str {
    elements(xml, name).next().unwrap_or_default()
}

fn unescape(text: &str) -> String {
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(text.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}
