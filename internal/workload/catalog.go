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
	{"Clothing", span{29, 600}},
	{"Food and drink", span{9, 200}},
	{"Personal care", span{19, 800}},
	{"Household", span{9, 400}},
	{"Electronics", span{99, 8000}},
	{"Appliances", span{129, 6000}},
	{"Baby and toys", span{19, 500}},
	{"Sporting goods", span{39, 1200}},
	{"Books", span{9, 150}},
	{"Fresh produce", span{12, 260}},
}

func categoryOf(item int64) int { return int(item % int64(len(categories))) }

func shopOf(item int64) int64 { return 2001 + item%400 }

// priceCents ends in .90, as prices do.
func priceCents(item int64) int64 {
	d := dice(item)
	price := categories[categoryOf(item)].price
	return (price.least+d.skewed(price.most-price.least))*100 + 90
}

// city has its code from GB/T 2260. The dimension has its English names. Events carry the local one,
// in fields that the table does not use, so that decoders are timed on text that is not ASCII.
type city struct{ code, province, name, localName string }

// cities has those with the most orders first.
var cities = []city{
	{"310100", "Shanghai", "Shanghai", "上海市"},
	{"110100", "Beijing", "Beijing", "北京市"},
	{"440300", "Guangdong", "Shenzhen", "深圳市"},
	{"440100", "Guangdong", "Guangzhou", "广州市"},
	{"330100", "Zhejiang", "Hangzhou", "杭州市"},
	{"510100", "Sichuan", "Chengdu", "成都市"},
	{"500100", "Chongqing", "Chongqing", "重庆市"},
	{"320500", "Jiangsu", "Suzhou", "苏州市"},
	{"420100", "Hubei", "Wuhan", "武汉市"},
	{"320100", "Jiangsu", "Nanjing", "南京市"},
	{"120100", "Tianjin", "Tianjin", "天津市"},
	{"610100", "Shaanxi", "Xi'an", "西安市"},
	{"430100", "Hunan", "Changsha", "长沙市"},
	{"410100", "Henan", "Zhengzhou", "郑州市"},
	{"441900", "Guangdong", "Dongguan", "东莞市"},
	{"330200", "Zhejiang", "Ningbo", "宁波市"},
	{"370200", "Shandong", "Qingdao", "青岛市"},
	{"340100", "Anhui", "Hefei", "合肥市"},
	{"370100", "Shandong", "Jinan", "济南市"},
	{"350100", "Fujian", "Fuzhou", "福州市"},
	{"350200", "Fujian", "Xiamen", "厦门市"},
	{"210100", "Liaoning", "Shenyang", "沈阳市"},
	{"210200", "Liaoning", "Dalian", "大连市"},
	{"530100", "Yunnan", "Kunming", "昆明市"},
	{"130100", "Hebei", "Shijiazhuang", "石家庄市"},
	{"230100", "Heilongjiang", "Harbin", "哈尔滨市"},
	{"360100", "Jiangxi", "Nanchang", "南昌市"},
	{"450100", "Guangxi", "Nanning", "南宁市"},
	{"220100", "Jilin", "Changchun", "长春市"},
	{"140100", "Shanxi", "Taiyuan", "太原市"},
	{"520100", "Guizhou", "Guiyang", "贵阳市"},
	{"650100", "Xinjiang", "Ürümqi", "乌鲁木齐市"},
	{"620100", "Gansu", "Lanzhou", "兰州市"},
	{"460100", "Hainan", "Haikou", "海口市"},
	{"150100", "Inner Mongolia", "Hohhot", "呼和浩特市"},
	{"640100", "Ningxia", "Yinchuan", "银川市"},
	{"630100", "Qinghai", "Xining", "西宁市"},
	{"540100", "Tibet", "Lhasa", "拉萨市"},
}
