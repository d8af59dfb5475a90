package workload

const (
	firstItem = 100_001
	itemCount = 5000
	// unlistedPer10k is how many orders are for an item too new to be in the dimension.
	unlistedPer10k = 50
)

var categories = []struct {
	name  string
	price span // in yuan
}{
	{"服饰内衣", span{29, 600}},
	{"食品饮料", span{9, 200}},
	{"美妆个护", span{19, 800}},
	{"家居日用", span{9, 400}},
	{"手机数码", span{99, 8000}},
	{"家用电器", span{129, 6000}},
	{"母婴玩具", span{19, 500}},
	{"运动户外", span{39, 1200}},
	{"图书文具", span{9, 150}},
	{"生鲜果蔬", span{12, 260}},
}

func categoryOf(item int64) int { return int(item % int64(len(categories))) }

func shopOf(item int64) int64 { return 2001 + item%400 }

// priceCents ends in .90, as prices do.
func priceCents(item int64) int64 {
	d := dice(item)
	price := categories[categoryOf(item)].price
	return (price.least+d.skewed(price.most-price.least))*100 + 90
}

// city has its code from GB/T 2260.
type city struct{ code, province, name string }

// cities has those with the most orders first.
var cities = []city{
	{"310100", "上海市", "上海市"},
	{"110100", "北京市", "北京市"},
	{"440300", "广东省", "深圳市"},
	{"440100", "广东省", "广州市"},
	{"330100", "浙江省", "杭州市"},
	{"510100", "四川省", "成都市"},
	{"500100", "重庆市", "重庆市"},
	{"320500", "江苏省", "苏州市"},
	{"420100", "湖北省", "武汉市"},
	{"320100", "江苏省", "南京市"},
	{"120100", "天津市", "天津市"},
	{"610100", "陕西省", "西安市"},
	{"430100", "湖南省", "长沙市"},
	{"410100", "河南省", "郑州市"},
	{"441900", "广东省", "东莞市"},
	{"330200", "浙江省", "宁波市"},
	{"370200", "山东省", "青岛市"},
	{"340100", "安徽省", "合肥市"},
	{"370100", "山东省", "济南市"},
	{"350100", "福建省", "福州市"},
	{"350200", "福建省", "厦门市"},
	{"210100", "辽宁省", "沈阳市"},
	{"210200", "辽宁省", "大连市"},
	{"530100", "云南省", "昆明市"},
	{"130100", "河北省", "石家庄市"},
	{"230100", "黑龙江省", "哈尔滨市"},
	{"360100", "江西省", "南昌市"},
	{"450100", "广西壮族自治区", "南宁市"},
	{"220100", "吉林省", "长春市"},
	{"140100", "山西省", "太原市"},
	{"520100", "贵州省", "贵阳市"},
	{"650100", "新疆维吾尔自治区", "乌鲁木齐市"},
	{"620100", "甘肃省", "兰州市"},
	{"460100", "海南省", "海口市"},
	{"150100", "内蒙古自治区", "呼和浩特市"},
	{"640100", "宁夏回族自治区", "银川市"},
	{"630100", "青海省", "西宁市"},
	{"540100", "西藏自治区", "拉萨市"},
}
