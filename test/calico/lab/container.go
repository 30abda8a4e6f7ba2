//go:build linux

package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// container is a program with its own mounts and process IDs, in a node's or a pod's network.
// It sees its image laid over the machine's files, and what it writes outside its mounts is thrown away.
type container struct {
	Network      netns
	Hostname     string
	Image        string
	Mounts       []mount
	Command, Env []string
	User         int
}

type mount struct {
	Source, Target string
	ReadOnly       bool
}

// start returns once the program runs.
func (c container) start(stdin io.Reader, stdout, stderr io.Writer) (*testbed.Process, error) {
	spec, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	failure, failureWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer failure.Close()
	cmd := self(containerRole, syscall.CLONE_NEWNS|syscall.CLONE_NEWPID|syscall.CLONE_NEWUTS|syscall.CLONE_NEWIPC|syscall.CLONE_NEWCGROUP)
	cmd.Args = append(cmd.Args, string(spec))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = stdin, stdout, stderr, []*os.File{failureWriter}
	process, err := testbed.StartProcess(cmd)
	failureWriter.Close()
	if err != nil {
		return nil, err
	}
	if why, _ := io.ReadAll(failure); len(why) > 0 { // a successful exec closes the pipe
		process.Kill()
		return nil, fmt.Errorf("start %s: %s", c.Command[0], why)
	}
	return process, nil
}

// run waits for the program to succeed.
func (c container) run(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) error {
	process, err := c.start(stdin, stdout, stderr)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, process.Kill)()
	if code := process.ExitCode(); code != 0 {
		return fmt.Errorf("%s exited with %d", c.Command[0], code)
	}
	return nil
}

// exec runs a probe or a hook beside the running program.
func (c container) exec(ctx context.Context, process *testbed.Process, command []string) error {
	user := strconv.Itoa(c.User)
	args := []string{"--target", strconv.Itoa(process.PID()), "--all", "--root", "--wd", "--setuid", user, "--setgid", user, "--"}
	cmd := exec.Command("nsenter", append(args, command...)...)
	cmd.Env = c.Env
	result := make(chan error, 1)
	go func() {
		out, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s: %w: %s", strings.Join(command, " "), err, out)
		}
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		// It ends with the container. Killing nsenter would leave a zombie, for which the container's exit would wait.
		return ctx.Err()
	}
}

// becomeContainer returns only if it fails, having told container.start why.
func becomeContainer() {
	const failure = 3
	syscall.CloseOnExec(failure)
	runtime.LockOSThread() // the network namespace belongs to the thread
	var c container
	err := json.Unmarshal([]byte(os.Args[1]), &c)
	if err == nil {
		err = c.become()
	}
	fmt.Fprint(os.NewFile(failure, "failure"), err)
}

func (c container) become() error {
	if os.Getpid() != 1 {
		return errors.New("not in namespaces of its own")
	}
	for _, step := range []func() error{c.Network.join, keepMountsPrivate, c.changeRoot, c.changeIdentity} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := os.Setenv("PATH", imagePath); err != nil {
		return err
	}
	program, err := exec.LookPath(c.Command[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, c.Command, c.Env)
}

func (c container) changeRoot() error {
	mounts := append([]mount{{Source: "/dev", Target: "/dev"}}, c.Mounts...)
	// Sources are opened out here and attached in there, so that no link in the image leads a target astray.
	trees := make([]int, len(mounts))
	for i, m := range mounts {
		var err error
		if trees[i], err = m.open(); err != nil {
			return err
		}
	}
	if err := c.enterImage(); err != nil {
		return err
	}
	for i, m := range mounts {
		if err := m.attach(trees[i]); err != nil {
			return err
		}
	}
	return protectSysctls()
}

func (c container) enterImage() error {
	const scratch = workDir + "/scratch"
	if err := mountNew("tmpfs", scratch, 0, "mode=755"); err != nil {
		return err
	}
	layers := "/"
	if c.Image != "" {
		layers = c.Image + ":/"
	}
	err := errors.Join(os.Mkdir(scratch+"/upper", 0o755), os.Mkdir(scratch+"/work", 0o755),
		mountNew("overlay", scratch+"/root", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work", layers, scratch)))
	if err != nil {
		return err
	}
	if err := errors.Join(unix.Chroot(scratch+"/root"), os.Chdir("/")); err != nil {
		return err
	}
	return errors.Join(mountNew("proc", "/proc", 0, ""), mountNew("sysfs", "/sys", unix.MS_RDONLY, ""), mountNew("tmpfs", "/run", 0, "mode=755"))
}

// protectSysctls leaves only the network's settings writable, since the others are the whole machine's.
func protectSysctls() error {
	network, all := mount{Source: "/proc/sys/net", Target: "/proc/sys/net"}, mount{Source: "/proc/sys", Target: "/proc/sys", ReadOnly: true}
	networkTree, networkErr := network.open()
	allTree, allErr := all.open()
	if err := errors.Join(networkErr, allErr); err != nil {
		return err
	}
	return errors.Join(all.attach(allTree), network.attach(networkTree))
}

func (m mount) open() (int, error) {
	tree, err := unix.OpenTree(unix.AT_FDCWD, m.Source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err == nil && m.ReadOnly {
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	}
	return tree, os.NewSyscallError("open "+m.Source, err)
}

func (m mount) attach(tree int) error {
	var source unix.Stat_t
	if err := unix.Fstat(tree, &source); err != nil {
		return err
	}
	if err := ensure(m.Target, source.Mode&unix.S_IFMT == unix.S_IFDIR); err != nil {
		return err
	}
	return os.NewSyscallError("mount on "+m.Target,
		unix.MoveMount(tree, "", unix.AT_FDCWD, m.Target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS))
}

// ensure creates a directory or an empty file, unless it exists.
func ensure(path string, directory bool) error {
	if directory {
		return os.MkdirAll(path, 0o755)
	}
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return writeFile(path, nil)
}

func writeFile(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}

func (c container) changeIdentity() error {
	return errors.Join(unix.Sethostname([]byte(c.Hostname)), syscall.Setgroups(nil), syscall.Setgid(c.User), syscall.Setuid(c.User))
}
