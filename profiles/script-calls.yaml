# What `infer` knows about calls in Python and JavaScript. It proposes rights, and grants none.
#
# "os.remove rmdir" is short for os.remove and os.rmdir. ".name" is a method whose first argument is
# the value that it is called on. "*.name" is a function or method of that name, whoever owns it.
#
#   Run           starts a list of words, a program and a list, or a line
#   RunWords      starts its arguments, as words
#   Shell         hands a line to a shell
#   Which         looks for a program, which the script will then start
#   Fetch, Send   request a URL; Send has a body
#   Visit         is a request only if it is given a URL
#   Request       makes an object that stands for its URL
#   Client        makes an object with the functions of its module
#   Connect       dials a host and port; with ConnectTls, the port is 443 if none is given
#   Open          reads or writes, by its mode
#   Save          writes, if it is given a path
#   Copy, Move    write the second path, and read or write the first
#   Same, Join, Parent, Url, Temporary: only make a value
#
# Among the values, $FILE is the script's own path and $FOLDER is its folder.

# A URL under a name with one of these words is an endpoint, even if the file never calls it.
endpoint-words: [api, apis, base, endpoint, endpoints, webhook, host, server, gateway, registry]
# With one of these it is shown to people, or names a vocabulary.
link-words: [doc, docs, documentation, help, homepage, link, links, href, ns, nsmap, namespace,
             namespaces, xmlns, schema, schemas, $schema, scope, scopes, referer, origin, example,
             examples, license, type, rel, message, msg]
# A function from another file, or an object, with one of these in its name makes requests.
request-words: [fetch, download, request, http, https, session, client, curl, api]

python:
  environment: os.environ
  aliases:
    os.environb: os.environ
    posixpath: os.path
    Path: pathlib.Path               # a snippet may leave its imports out
    curl_cffi.requests: requests
  values:                            # of the name, or of calling it
    __file__: $FILE
    sys.executable: python3
    os.devnull: /dev/null
    os.sep: /
    os.getcwd: .
    pathlib.Path.cwd: .
    pathlib.Path.home: "~"
    tempfile.gettempdir: $TMP
  calls:
    - action: Run
      names:
        - subprocess.run call check_call check_output Popen
        - os.execv execve execvp execvpe posix_spawn posix_spawnp
        - pty.spawn
        - pexpect.spawn run
        - "*.run_cmd run_command"      # the usual names of a wrapper in another file
    - action: RunWords
      names: [asyncio.create_subprocess_exec, os.execl execle execlp execlpe]
    - action: Shell
      names: [os.system popen, subprocess.getoutput getstatusoutput, asyncio.create_subprocess_shell]
    - action: Which
      names: [shutil.which, distutils.spawn.find_executable]
    - action: Fetch
      names:
        - requests.get head delete options request
        - httpx.get head delete options request stream
        - aiohttp.get head delete request ws_connect
        - urllib3.request
        - urllib.request.urlopen urlretrieve
        - websockets.connect
        - websocket.create_connection WebSocketApp
        - feedparser.parse
    - action: Send
      names: [requests.post put patch, httpx.post put patch, aiohttp.post put patch]
    - action: Visit
      names: ["*.get post put patch delete head request stream goto urlopen"]
    - action: Request
      names: [urllib.request.Request]
    - action: Client
      names:
        - requests.Session session
        - httpx.Client AsyncClient
        - aiohttp.ClientSession
        - urllib3.PoolManager
        - socket.socket
    - action: Connect
      names:
        - http.client.HTTPConnection
        - socket.create_connection connect connect_ex
        - asyncio.open_connection
        - smtplib.SMTP SMTP_SSL
        - imaplib.IMAP4_SSL
        - ftplib.FTP
    - action: ConnectTls
      names: [http.client.HTTPSConnection]
    - action: Open
      names:
        - open
        - .open
        - io.open
        - codecs.open
        - gzip.open
        - tarfile.open
        - wave.open
        - aiofiles.open
        - zipfile.ZipFile
    - action: Read
      names:
        - .read_text read_bytes iterdir glob rglob exists is_file is_dir
        - os.listdir scandir walk stat open
        - os.path.exists isfile isdir getsize
        - glob.glob iglob
        - PIL.Image.open
        - "*.read_csv read_excel read_json read_parquet load_workbook load_dotenv dotenv_values"
    - action: Write
      names:
        - .write_text write_bytes mkdir touch unlink rmdir chmod symlink_to
        - os.makedirs mkdir remove unlink rmdir removedirs chmod
        - shutil.rmtree make_archive
        - sqlite3.connect
        - logging.FileHandler
    - action: Save
      names:
        - "*.save savefig savez savetxt imwrite imsave mimsave extractall write_image write_html"
        - "*.to_csv to_excel to_json to_parquet to_pickle ExcelWriter SimpleDocTemplate write_pdf"
    - action: Copy
      names: [shutil.copy copy2 copyfile copytree unpack_archive, os.symlink link]
    - action: Move
      names: [shutil.move, os.rename replace]
    - action: Variable
      names: [os.getenv, os.environ.get pop, decouple.config]
    - action: SetVariable
      names: [os.putenv, os.environ.setdefault]
    - action: Import
      names: [__import__, importlib.import_module]
    - action: Encode
      names: [base64.b64encode urlsafe_b64encode b32encode b85encode encodebytes, binascii.hexlify]
    - action: Decode
      names:
        - base64.b64decode urlsafe_b64decode b32decode b85decode decodebytes
        - binascii.unhexlify
        - bytes.fromhex
    - action: Evaluate
      names: [eval exec, pickle.loads, marshal.loads]
    - action: Same
      names:
        - str list tuple set frozenset sorted dict int
        - os.fspath
        - os.path.abspath realpath normpath expanduser expandvars
        - shlex.split quote
        - textwrap.dedent
        - .resolve absolute expanduser as_posix strip rstrip lstrip keys with_suffix
    - action: Join
      names: [os.path.join, pathlib.Path PurePath PosixPath, .joinpath]
    - action: Parent
      names: [os.path.dirname]
    - action: Url
      names: [urllib.parse.urljoin]
    - action: Temporary
      names: [tempfile.mkdtemp mktemp TemporaryDirectory NamedTemporaryFile TemporaryFile]

javascript:
  environment: process.env
  aliases:
    Bun.env: process.env
    import.meta.env: process.env
    globalThis.process: process
    globalThis.fetch: fetch
    window.fetch: fetch
    fs/promises: fs
    fs.promises: fs
    fs-extra: fs
    graceful-fs: fs
    path.posix: path
    cross-spawn: child_process.spawn
    node-fetch: fetch
    cross-fetch: fetch
    undici.fetch: fetch
    axios.default: axios
    ws: WebSocket
    ws.WebSocket: WebSocket
    bun: Bun
    execSync: child_process.execSync  # a snippet may leave its imports out
    spawnSync: child_process.spawnSync
  values:
    __dirname: $FOLDER
    __filename: $FILE
    import.meta.dir: $FOLDER
    import.meta.dirname: $FOLDER
    import.meta.filename: $FILE
    import.meta.url: $FILE
    process.execPath: node
    process.cwd: .
    Deno.cwd: .
    os.homedir: "~"
    os.tmpdir: $TMP
  calls:
    - action: Run
      names:
        - child_process.spawn spawnSync execFile execFileSync
        - execa $
        - execa.execa execaSync sync $
        - zx.$
        - Bun.spawn spawnSync $
        - Deno.Command run
    - action: Shell
      names: [child_process.exec execSync, execa.execaCommand execaCommandSync command, shelljs.exec]
    - action: Which
      names: [which, which.sync, Bun.which, shelljs.which]
    - action: Fetch
      names:
        - fetch axios got ky WebSocket EventSource
        - axios.get head delete request
        - got.get
        - ky.get
        - undici.request
        - http.get request
        - https.get request
    - action: Send
      names: [axios.post put patch, got.post put patch, ky.post put patch, navigator.sendBeacon]
    - action: Visit
      names: ["*.get post put patch delete head request goto open"]
    - action: Request
      names: [Request]
    - action: Client
      names: [axios.create, got.extend, ky.create]
    - action: Connect
      names: [net.connect createConnection]
    - action: ConnectTls
      names: [tls.connect]
    - action: Open
      names: [fs.open openSync]
    - action: Read
      names:
        - fs.readFile readFileSync createReadStream readdir readdirSync readJson readJsonSync
        - fs.existsSync stat statSync access accessSync
        - Bun.file
        - Deno.readTextFile readTextFileSync readFile readDir
    - action: Write
      names:
        - fs.writeFile writeFileSync appendFile appendFileSync createWriteStream mkdir mkdirSync
        - fs.rm rmSync rmdir rmdirSync unlink unlinkSync chmod chmodSync mkdtemp mkdtempSync
        - fs.writeJson writeJsonSync outputFile ensureDir ensureDirSync remove
        - Bun.write
        - Deno.writeTextFile writeTextFileSync writeFile mkdir remove
    - action: Save
      names: ["*.toFile writeFile saveAs"]
    - action: Copy
      names: [fs.copyFile copyFileSync cp cpSync copy copySync symlink symlinkSync]
    - action: Move
      names: [fs.rename renameSync move]
    - action: Variable
      names: [Deno.env.get]
    - action: SetVariable
      names: [Deno.env.set]
    - action: Import
      names: [require import]
    - action: Encode
      names: [btoa]
    - action: Decode
      names: [atob]
    - action: Evaluate
      names: [eval Function, vm.runInThisContext runInNewContext runInContext Script]
    - action: Same
      names:
        - String Number parseInt
        - Object.freeze keys
        - util.promisify
        - url.fileURLToPath
        - path.normalize
        - fs.realpathSync
        - .trim filter
    - action: Join
      names: [path.join resolve]
    - action: Parent
      names: [path.dirname]
    - action: Url
      names: [URL, url.URL]
