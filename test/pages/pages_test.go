//go:build lab

// Package pages_test uses the pages in Chromium, behind a proxy's prefix.
package pages_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lagscope/internal/view"
	"lagscope/internal/view/viewtest"
	"lagscope/internal/web"
	"lagscope/rebalance"
	"lagscope/test/lab"
)

const markup = `"><img src=x onerror=alert(1)><script>alert(2)</script>`

func oddNames() []string {
	return []string{"team/orders v2", "주문-처리", "..", "a+b&c=d#e?f%20", markup, strings.Repeat("long", 60)}
}

// site serves a scene, which the test's goroutine alone may change.
type site struct {
	*viewtest.Scene
	url    string
	views  atomic.Pointer[[]*view.Cluster]
	broken atomic.Bool
}

func startSite(t *testing.T) *site {
	s := &site{Scene: viewtest.Load(120, 2)}
	s.Now = time.Now().Add(-13 * time.Minute)
	s.AddTopic("orders", 240)
	for _, name := range oddNames() {
		s.AddGroup(name, 1, "topic-00001").NameClients(name)
	}
	shop := s.AddGroup("shop", 30, "orders").NameClients("shop-")
	shop.Members[1].ClientID, shop.Members[1].Host = markup, markup
	s.Run(4 * time.Minute)
	shop.Pace = viewtest.Stuck(9)
	for range 3 {
		s.Rebalance(shop, rebalance.MaxPollInterval, markup).Uncommitted = new(int64(500))
		s.Run(time.Minute)
		s.Rebalance(shop, rebalance.MemberJoined, "shop-2").Moved = new(8)
		s.Run(2 * time.Minute)
	}
	s.poll()

	handler, err := web.Routes{
		MetricsPath: "/metrics", Clusters: func() []*view.Cluster { return *s.views.Load() },
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "up 1") }),
	}.Handler()
	lab.Must(t, err)
	const prefix = "/tools/lag"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/favicon.ico": // asked for on the JSON and the metrics
		case s.broken.Load():
			http.Error(w, "bad gateway", http.StatusBadGateway)
		default:
			http.StripPrefix(prefix, handler).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL + prefix + "/"
	return s
}

func (s *site) poll() *view.Cluster {
	polled := s.Poll()
	polled.PollInterval = 2 * time.Second // the pages then refresh as fast as they ever do
	s.views.Store(&[]*view.Cluster{polled})
	return polled
}

func TestPages(t *testing.T) {
	b := startBrowser(t)
	for _, test := range []struct {
		name string
		run  func(*browser, *site)
	}{
		{"names stay text, with links that work", testNames},
		{"search, sort and page", testFinding},
		{"a refresh keeps the reader's place", testRefresh},
		{"several clusters", testClusters},
		{"every size and scheme", testLooks},
		{"an exporter that stops answering", testOutage},
	} {
		t.Run(test.name, func(t *testing.T) {
			b.t, b.complaints = t, nil
			b.emulate(1366, 768, "light")
			test.run(b, startSite(t))
			b.open("about:blank")
			if b.complaints != nil {
				t.Errorf("the console shows %s", b.complaints)
			}
		})
	}
}

func testNames(b *browser, s *site) {
	b.open(s.url + "?sort=name&search=topic-00001")
	for _, name := range oddNames() {
		b.leave(fmt.Sprintf(`[...document.querySelectorAll(".name a")].find(a => a.textContent === %q).click()`, name))
		b.await(`$("h1").textContent`, name)
		b.await(`$("#members .name").textContent`, name+"1")
		b.await(`$$("main img, main script").length`, 0)
		b.follow(`header a[href^=api]`)
		b.await(`JSON.parse($("pre").textContent).groups[0].group`, name)
		b.open(s.url + "?sort=name&search=topic-00001")
	}
	b.open(s.url + "group?name=shop")
	b.await(`$(".sentence").textContent.includes("<img src=x") && $$("main img, main script").length`, 0)
	b.follow(`header a[href$=metrics]`)
	b.await(`document.body.textContent`, "up 1")
}

func testFinding(b *browser, s *site) {
	const first = `$("tbody .name a").textContent`
	b.open(s.url)
	b.await(first, "shop")
	b.await(`$$("tbody tr").length`, 100)
	b.click(`a[rel=next]`)
	b.await(`$$("tbody tr").length`, 27)
	b.click(`th a[href$="sort=name"]`)
	b.await(first, markup)
	b.click(`th a[href$="sort=-name"]`)
	b.await(first, "주문-처리")
	b.run(`$("#search").focus()`)
	b.do("Input.insertText", object{"text": "GROUP-0011"})
	b.await(`$$("tbody tr").length + " " + `+first, "10 group-00119")
	b.await(`document.activeElement.value`, "GROUP-0011")
	b.click(`.chips .stalled`)
	b.follow(`.empty a`)

	b.follow(`tbody .name a`)
	b.await(`$("#partitions .name").textContent`, "orders/9")
	b.await(`$$("#charts figure:first-child .event").length + " " + $$(".timeline li").length`, "6 6")
	b.run(`$("#search").focus()`)
	b.do("Input.insertText", object{"text": "shop-30"})
	b.await(`$$("#members tbody tr").length + " " + $$("#partitions tbody tr").length`, "1 8")
}

func testRefresh(b *browser, s *site) {
	b.open(s.url + "group?name=shop")
	b.click(`#poll_timeouts summary`)
	b.click(`#reprocessing summary`)
	b.run(`$("#search").focus(); $("#members").scrollIntoView()`)
	const place = `[Math.round($("#members").getBoundingClientRect().top), document.activeElement.id, $("#poll_timeouts").open, $("#reprocessing").open].join()`
	before := b.run(place)
	// The timeline grows above the reader, and the stalled partition leaves the top of its table.
	s.Groups["shop"].Pace = nil
	s.Rebalance(s.Groups["shop"], rebalance.MemberJoined, "shop-3")
	s.poll()
	b.await(`$$("#rebalances .pager").length + " " + $("#partitions .name").textContent`, "1 orders/0")
	b.await(place, before)
}

func testClusters(b *browser, s *site) {
	east := *s.poll()
	west := east
	east.Name, west.Name, west.Shard, west.TotalShards = "east", "west & co", 1, 3
	down := *east.Snapshot
	down.Up, east.Snapshot = false, &down
	s.views.Store(&[]*view.Cluster{&east, &west})
	b.open(s.url + "group?name=shop")
	b.await(`$$("tbody .tag").map(tag => tag.textContent).join()`, "east,west & co")
	b.await(`$$("[data-code]").map(notice => notice.dataset.code).join()`, "down,shard")
	b.photograph("clusters")
	b.click(`.tabs a:last-child`)
	b.await(`$$("tbody tr").length`, 1)
	b.follow(`tbody .name a`)
	b.await(`$(".crumbs").textContent + $$("[data-code]").length`, "Groups / west & co /1")
}

func testLooks(b *browser, s *site) {
	for name, path := range map[string]string{"list": "", "odd": "?search=o&sort=-name", "group": "group?name=shop", "long": "group?name=" + oddNames()[5]} {
		b.open(s.url + path)
		for _, width := range []int{360, 900, 1366} {
			for scheme, background := range map[string]string{"light": "rgb(245, 246, 249)", "dark": "rgb(14, 17, 23)"} {
				b.emulate(width, 1400, scheme)
				b.await(`getComputedStyle(document.body).backgroundColor`, background)
				b.await(`[document.documentElement, ...$$(".card")].filter(box => box.scrollWidth > box.clientWidth).map(box => box.id || box.tagName).join()`, "")
				b.photograph(fmt.Sprint(name, "-", width, "-", scheme))
			}
		}
	}
}

func testOutage(b *browser, s *site) {
	b.open(s.url)
	s.broken.Store(true)
	b.await(`$("#offline").hidden + " " + $$("tbody tr").length`, "false 100")
	s.broken.Store(false)
	b.await(`$("#offline").hidden`, true)
	b.complaints = nil // of the loads that failed
}
